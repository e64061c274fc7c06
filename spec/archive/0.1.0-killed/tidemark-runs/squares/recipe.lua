local tm = require "tidemark"

return tm.recipe {
  params = { n = { 2, 3, 4, 5 } },
  run = [[
    echo {{n}} >>"$HOME/started"
    until [ {{n}} -lt 4 ] || [ -e "$HOME/go" ]; do sleep 0.1; done
    echo "n is {{n}}"
  ]],
  metrics = {
    n = [[n is (\d+)]],
    square = {
      value = function(m, p)
        return m.n * p.n
      end,
    },
  },
}
