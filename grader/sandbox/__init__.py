"""Where submitted code runs: a child process with limits, confined on Linux."""
