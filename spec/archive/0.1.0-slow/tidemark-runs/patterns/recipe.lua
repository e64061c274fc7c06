return tm.recipe {
  run = "if [ {{trial.repetition}} -le 4 ]; then echo rate 60; else echo rate 100; fi",
  repeats = 7,
  metrics = { rate = { match = [[rate (\S+)]], unit = "GB/s", better = "higher" } },
  expect = { { metric = "rate", min = 90 } },
}
