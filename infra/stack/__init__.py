"""What the stacks hold, as CloudFormation templates. Nothing here calls AWS."""
