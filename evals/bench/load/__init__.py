"""`asusual bench load`: looks for leaks and slow-downs under sustained use.

`users` imports and resolves for many users in parallel, `runs` does many browser runs in one process, and `servers`
starts the temporary PostgreSQL and Chroma that `users` can run on.
"""
