local laptop = require "spec.commands.laptop"

describe("a launcher in the command", function()
  local box

  before_each(function()
    box = laptop.new()
  end)

  after_each(function()
    box:remove()
  end)

  local function plan(fields)
    box:recipe(fields)
    return box:tidemark("plan", "r.lua", "--backend", "slurm")
  end

  it("is refused if it is an srun, which would wait for the step around it", function()
    for _, run in ipairs({
      '"srun ./bench"',
      '{ "/usr/bin/srun", "-n", 2, "bench" }',
      '"cd data && N=1 srun ./bench | tee log"',
      "[[# it's timed\nfor n in 1 2; do time srun bench 'a b'; done]]",
      '"N=$(nproc) srun bench"',
      'function() return "srun bench" end',
      '"{{how}} bench", params = { how = { "env", "srun" } }',
    }) do
      local result = plan("run = " .. run)
      assert.equal(2, result.code, run)
      laptop.contains(result.stderr, "r.lua:2: run: srun starts this command already")
    end
  end)

  it("is refused wherever bash would run it", function()
    for _, run in ipairs({
      "cat <<END\ntext\nEND\nsrun hostname",
      "cat <<-'A' <<\\B\n\tit's\n\tA\n\"\nB\nsrun hostname",
      "cat <<END\n$(srun hostname)\nEND",
      "cat <<<text; srun hostname",
      "echo $((1 << 2)); srun hostname",
      "echo a#b; srun hostname",
      'host="$(srun hostname)"',
      "host=`srun hostname`",
      "(srun hostname)",
      "if srun hostname; then :; fi",
      "while ! srun hostname; do :; done",
      "case $1 in a) srun hostname ;; esac",
      "inner() { srun hostname; }; outer() { inner; }; outer",
      'srun() { command srun -l "$@"; }; srun hostname',
      "2>log A='a b' srun \\\n hostname",
      '"$SLURM_BIN/srun" hostname',
      "env -u A B=1 timeout -s KILL 5 nice -n 3 /usr/bin/time -o log srun hostname",
      "time -- srun hostname",
      "bash -eo pipefail -c 'cd data && srun hostname'",
      "eval srun hostname",
      "trap 'srun hostname' EXIT",
      "srun -n 1 python --version",
    }) do
      local result = plan(("run = %q"):format(run))
      assert.equal(2, result.code, run)
      laptop.contains(result.stderr, "run: srun starts this command already")
    end
  end)

  it("is left alone where bash would not run it, or it would not wait", function()
    for _, run in ipairs({
      "cat <<'END'\n$(srun hostname)\nEND",
      "cat <<END\n END\nsrun hostname\nEND",
      "cat <<<srun >srun",
      "echo '$(srun hostname)' \"\\`srun hostname\\`\" \\\n srun",
      "launch=(srun -l); for x in srun; do [[ srun && srun ]]; done",
      "unused() { srun hostname; }; echo unused",
      'srun() { "$@"; }; srun hostname',
      "command -v srun; type srun; timeout 5 grep srun log",
      "echo $(srun --version) $(srun --mpi=list) $(srun --mpi list)",
      "timeout 5 srun -n 1 --overlap hostname",
      "timeout 5 srun --jobid=7 hostname",
      "env -u SLURM_JOB_ID srun hostname",
      "flags=--overlap; host=$(srun $flags hostname)",
      "bash -n -c 'srun hostname'; bash script.sh -c srun",
      "again() { again; }; again # srun",
    }) do
      local result = plan(("run = %q"):format(run))
      assert.equal(0, result.code, run .. result.stderr)
    end
  end)

  it("is refused if each of several tasks would start an mpirun", function()
    for _, size in ipairs({ "nodes = 2", "resources = { tasks = 4 }" }) do
      local result = plan('run = "mpirun -np 4 bench", ' .. size)
      assert.equal(2, result.code, size)
      laptop.contains(result.stderr, "each would start its own mpirun")
    end
  end)

  it("is left alone where it can work, or is only named", function()
    for _, fields in ipairs({
      'run = "srun bench", launcher = "none", nodes = 2',
      'run = "mpirun -np 4 bench"',
      'run = "mpirun --version; bench", nodes = 2',
      'run = "srun --overlap bench"',
      'run = "SLURM_OVERLAP=1 srun bench"',
      'run = "srun bench", env = { SLURM_OVERLAP = 1 }',
      'run = "if [ $SLURM_PROCID = 0 ]; then mpirun bench; fi", nodes = 2',
      'run = "test {{job.rank}} != 0 || mpirun bench", nodes = 2',
      "run = [[grep -c mpiexec\\|srun log]]",
      'run = "true", setup = "srun prepare"',
      [[run = "echo 'first; srun bench' # then; srun it"]],
      [[run = "cat >job <<END\nsrun bench\nEND"]],
      'run = { "which", "srun" }',
      'run = "srun bench", launcher = { "srun", args = { "--overlap" } }',
      'run = "[ $SLURM_NODEID != 0 ] || mpirun bench", nodes = 2',
      'run = "found=$(which mpirun 2>/dev/null); bench", nodes = 2',
      'run = "found=`which srun || true`; bench"',
      'run = "case $1 in\\nsrun|mpirun) bench ;; esac"',
    }) do
      local result = plan(fields)
      assert.equal(0, result.code, fields .. result.stderr)
    end
  end)
end)
