"""Where the work runs: devices, their precision, batch sizes and memory."""
