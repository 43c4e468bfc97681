"""The rules. Each module yields problems and decides nothing about how they are shown."""
