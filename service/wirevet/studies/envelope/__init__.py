"""Where a mode beats its baseline on matched seeds, and where it does harm."""
