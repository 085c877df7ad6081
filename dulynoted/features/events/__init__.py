"""Events. docs/storage.md describes the keys, pages and index that this package keeps."""
