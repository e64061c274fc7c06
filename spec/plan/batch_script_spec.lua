local directives = require "tidemark.plan.batch_script.directives"
local planning = require "spec.plan.planning"
local request = require "tidemark.recipe.request"

describe("a batch script as the command", function()
  local desk

  before_each(function()
    desk = planning.new()
    -- This stand-in lets a script run here, and shows how often it ran.
    desk:write("bin/srun", '#!/bin/sh\necho srun "$@"\n', { executable = true })
    desk.env.PATH = desk:path("bin") .. ":" .. os.getenv("PATH")
  end)

  after_each(function()
    desk:remove()
  end)

  local function shown(fields, ...)
    local result = desk:tidemark("plan", desk:recipe(fields), ...)
    assert.equal(0, result.code, result.stderr)
    return result.stdout .. result.stderr
  end

  local function flags(fields, ...)
    shown(fields, "--scripts", "scripts", ...)
    local result = desk:run({ "sh", "-c", "grep -h '^#SBATCH' scripts/*.sh; rm -r scripts" })
    return (result.stdout:gsub("#SBATCH ", ""):gsub("%s+", " "):gsub(" %-%-no%-requeue.*", ""))
  end

  local function output(fields)
    local printed = desk:outputs(desk:recipe(fields))[1]
    desk:run({ "rm", "-r", "out" })
    return printed
  end

  it("takes resources from the lines that sbatch would read", function()
    desk:write(
      "job.sh",
      table.concat({
        "#!/bin/bash",
        "#SBATCH -p gpu -N1-2 --time 1:30 # -n 9",
        "##SBATCH --qos=off",
        "  #SBATCH --qos=indented",
        "",
        '#SBATCH --mem=1GB --constraint="intel|amd" --exclusive --gres gpu:2',
        "#SBATCH --ntasks-per-no=3 -c 1 -c2 --hint=nomultithread -J name --output=o -D ./",
        "srun bench",
        "#SBATCH --account=late",
      }, "\n")
    )
    assert.equal(
      '--partition=gpu --constraint="intel|amd" --exclusive --time=00:02:00 --nodes=1-2 '
        .. "--ntasks-per-node=3 --cpus-per-task=2 --mem=1G --gres=gpu:2 --hint=nomultithread",
      flags('run = "job.sh"')
    )
    assert.matches("Tidemark sets --job-name, --output, --chdir", shown('run = "job.sh"'), 1, true)
  end)

  it("wins over the site, and loses to the recipe and to flags", function()
    desk:site('resources = { account = "site", qos = "site" }')
    desk:write("job.sh", "#SBATCH -A script -t 1-0 -N 2-3 --mem=9\nsrun bench\n")
    local fields = 'run = "sbatch job.sh", nodes = 1, resources = { memory_per_cpu = 5 }'
    assert.equal(
      "--account=script --qos=site --time=00:07:00 --nodes=1 --mem-per-cpu=5M",
      flags(fields, "--resource", "time=7m")
    )
  end)

  it("names the line of a directive that it cannot follow", function()
    for line, message in pairs({
      ["--array=1-9"] = "job.sh:2: remove --array",
      ["-D /work"] = "job.sh:2: remove --chdir",
      ["--export=ALL,N=1"] = "job.sh:2: remove --export",
      ["hetjob"] = "job.sh:2: Tidemark cannot submit a heterogeneous job",
      ["--comment='a"] = "job.sh:2: a quote is not closed",
      ["nodes=2"] = "job.sh:2: sbatch has no option 'nodes=2'",
      ["--nodes=$N"] = "job.sh:2: count: expected a whole number",
      ["--ntasks"] = "job.sh:2: tasks: expected a whole number",
      ["-J " .. ("a"):rep(5000)] = "job.sh:2: the line is too long",
      ["-N 2\r"] = "job.sh:1: the script has DOS line breaks",
    }) do
      local ending = line:find("\r") and "\r\n" or "\n"
      desk:write("job.sh", "#!/bin/bash" .. ending .. "#SBATCH " .. line .. "\nsrun bench\n")
      assert.matches(message, desk:refusal('run = "sbatch job.sh"'), 1, true)
    end
  end)

  it("runs once, however it is named", function()
    desk:write("it's here/job.sh", '#!/usr/bin/env bash\nsrun "$1"\n')
    desk:write("job.sh", 'srun "$1"\n')
    desk:write("bin/on-path", '#!/bin/sh\nsrun "$1"\n', { executable = true })
    desk:write("outer.sh", 'for n in 1; do . "${0%/*}/job.sh"; done\n')
    for _, fields in ipairs({
      'run = { "job.sh", "a b" }',
      [[run = { "it's here/job.sh", "a b" }]],
      'run = "./job.sh {{x}}", params = { x = "a b" }',
      [[run = "\n  sh job.sh 'a b'"]],
      'run = { "sbatch", "job.sh", "a b" }',
      'run = { "on-path", "a b" }',
      [[run = "true; nice bash -x {{recipe_dir}}/outer.sh 'a b'"]],
      [[run = "j.sh", files = { ["j.sh"] = "srun '{{x}}'" }, params = { x = "a b" }]],
      [[run = "bash job.sh 'a b'", setup = "cp {{recipe_dir}}/job.sh ."]],
    }) do
      assert.equal("srun a b\n", output(fields .. ", resources = { tasks = 2 }"), fields)
    end
  end)

  it("starts beside the recipe if it is named from there, and then takes turns", function()
    desk:write("job.sh", "#SBATCH -t 1\nbasename $PWD; printenv SLURM_SUBMIT_''DIR\n")
    local beside = ("%s\n%s\n"):format(desk.dir:match("[^/]+$"), desk.dir)
    assert.equal(beside, output('run = "job.sh"'))
    assert.matches("one at a time", shown('run = "job.sh"'))
    assert.not_matches("one at a time", shown('run = "job.sh", max_parallel = 3'))
    for _, fields in ipairs({
      'run = "sbatch {{recipe_dir}}/job.sh"',
      'run = "job.sh", files = { input = "1" }',
    }) do
      local folder, submit_dir = output(fields):match("(.*)\n(.*)\n")
      assert.same({ true, desk.dir }, { folder ~= desk.dir:match("[^/]+$"), submit_dir })
      assert.not_matches("one at a time", shown(fields))
    end
  end)

  it("fails if its launcher is missing, though it goes on", function()
    for _, ending in ipairs({ "; echo done", " 2>&1 | tee log" }) do
      desk:write("job.sh", "#!/bin/bash\nPATH=/nowhere srun bench" .. ending)
      local result = desk:tidemark("run", desk:recipe('run = "job.sh"'), "--backend", "local")
      assert.equal(1, result.code)
      assert.matches("a step failed: .*srun: command not found", result.stdout .. result.stderr)
    end
  end)

  it("still runs as each task if it may not launch", function()
    for _, script in ipairs({
      "echo task # srun",
      'if [ "$1" ]; then srun a; else echo task; fi',
      '[ -z "$1" ] || exec mpirun a; echo task',
      "#SBATCH -n 5\necho task",
    }) do
      desk:write("task.sh", script .. "\n")
      local fields = 'resources = { tasks = 2 }, run = "bash {{recipe_dir}}/task.sh"'
      assert.equal("task\ntask\n", output(fields), script)
    end
  end)

  it("leaves alone a script that runs well as a task, whatever its #SBATCH lines say", function()
    desk:write("bin/mpirun", '#!/bin/sh\necho mpirun "$@"\n', { executable = true })
    local by_path, two = 'run = "bash {{recipe_dir}}/task.sh"', ", resources = { tasks = 2 }"
    for _, case in ipairs({
      { "mpirun a", by_path .. ", resources = { cpus_per_task = 2 }", "mpirun a\n" },
      { "srun --overlap a", by_path, "srun --overlap a\n" },
      { "srun a", by_path .. ', env = { SLURM_OVERLAP = "1" }', "srun a\n" },
      { "mpirun -V", by_path .. two, "mpirun -V\nmpirun -V\n" },
      { "[ $TIDEMARK_JOB_RANK = 9 ] && mpirun a; echo b", by_path .. two, "b\nb\n" },
      { "echo b", 'run = "task.sh", env = { PATH = "{{recipe_dir}}:/bin" }' .. two, "b\nb\n" },
      { "echo b", ('run = "./task.sh", setup = "cp %s/*.sh ."'):format(desk.dir) .. two, "b\nb\n" },
    }) do
      local script, fields, printed = table.unpack(case)
      desk:write("task.sh", "#!/bin/bash\n#SBATCH --array=1-9\n" .. script, { executable = true })
      assert.equal(printed, output(fields), script)
      assert.matches("#SBATCH lines of task.sh are ignored", shown(fields))
    end
    desk:write("task.sh", "mpirun a")
    assert.equal("mpirun a\n", output(by_path .. two))
  end)

  it("says so if #SBATCH lines are ignored", function()
    desk:write("serial.sh", "#SBATCH -c 8\nbench\n")
    desk:write("job.sh", "#SBATCH -c 8\nsrun bench\n")
    for fields, title in pairs({
      ['run = "bash {{recipe_dir}}/serial.sh"'] = "serial.sh",
      ['run = "bash {{recipe_dir}}/job.sh", launcher = "none"'] = "job.sh",
      ['run = "bash {{recipe_dir}}/{{name}}.sh", params = { name = "job" }'] = "job.sh",
      ['run = "#SBATCH -c 8\\nbench"'] = "the command",
    }) do
      local note = ("r.lua:1: the #SBATCH lines of %s are ignored"):format(title)
      assert.matches(note, shown(fields), 1, true)
    end
    assert.not_matches("ignored", shown('run = "bash {{recipe_dir}}/job.sh"'))
  end)

  it("refuses an sbatch whose job the trial would not wait for", function()
    desk:write("job.sh", "srun bench\n")
    desk:write("submit.sh", "for n in 1 2; do sbatch job.sh $n; done\n")
    for _, run in ipairs({ "sbatch -N 2 job.sh", "sbatch absent.sh", "sbatch job.sh; date" }) do
      assert.matches("sbatch returns before", desk:refusal(("run = %q"):format(run)))
    end
    assert.matches("submit.sh calls sbatch", desk:refusal('run = "sh {{recipe_dir}}/submit.sh"'))
    for _, run in ipairs({ "bench; sbatch job.sh", "bench; sh {{recipe_dir}}/submit.sh" }) do
      assert.matches("does not wait for that job", shown(("run = %q"):format(run)))
    end
    for _, run in ipairs({
      "sbatch --wait job.sh",
      "sbatch --test-only job.sh",
      "scancel $(sbatch --parsable job.sh)",
    }) do
      assert.not_matches("runs once", shown(("run = %q"):format(run)))
    end
  end)
end)

describe("the reader of #SBATCH lines", function()
  it("reads back any value that Tidemark writes", function()
    local seed = tonumber(os.getenv("TIDEMARK_SEED")) or 1
    local pieces = { "a", " ", "#", "'", '"', "\\", "=", "-n", "$x", "é", "|", "hetjob" }
    math.randomseed(seed)
    for _ = 1, 500 do
      local script, expected = "#!/bin/sh\n", {}
      for index = 1, math.random(4) do
        local value = ""
        for _ = 1, math.random(6) do
          value = value .. pieces[math.random(#pieces)]
        end
        expected[index] = { line = index + 1, name = "--comment", value = value }
        script = script .. request.directive("--comment=" .. value) .. " # 'note\n"
      end
      assert.same(expected, directives.read(script), ("seed %d: %s"):format(seed, script))
    end
  end)
end)
