"""What the protocols share: requests, streamed events, errors and retries."""
