"""Whether two kernels give the same bytes. `testing/` runs both on made-up inputs."""
