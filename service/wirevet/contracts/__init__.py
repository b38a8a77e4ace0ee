"""Reading contracts and compiling them. Nothing here knows about any particular one."""
