export const TransferPage = () => null;
export const Export = () => null;
