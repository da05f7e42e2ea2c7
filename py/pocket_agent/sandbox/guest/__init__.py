"""What runs inside a worker. It is installed there as `_pocket_guest`, so it imports only itself."""
