"""Tools for contract authors: inferring, importing and testing a contract."""
