"""The values that all the other folders share."""
