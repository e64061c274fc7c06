-- A fault in the code, to bring about the exit code 99.
error("a fault")
