"""Work that outlives the request that started it: runs, imports and diagnostics. Views poll for its progress."""
