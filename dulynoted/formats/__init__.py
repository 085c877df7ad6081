"""Files in and charts out."""
