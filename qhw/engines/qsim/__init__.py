"""The engines that run on qsim. Only `binding` touches it."""
