"""One retry for a transport failure, and telling failures apart."""
