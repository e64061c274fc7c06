-- The limits that more than one module keeps. docs/reference/limits.md has all of them.
return {
  POINTS = 5000000,
  TRIALS = 10000000,
  SCALE = 1e99,
}
