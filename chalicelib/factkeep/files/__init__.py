"""Reading and writing files of facts, a piece at a time. Nothing here touches the store."""
