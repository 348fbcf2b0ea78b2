"""The two ways to run a notebook, a fork and a kernel, and the sandbox that confines them."""
