"""From a folder of bytes to a typed bundle."""
