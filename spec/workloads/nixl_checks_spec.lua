-- The outcomes here are those of nixlbench 1.4, which was run with each of these sets of flags.
local nixl = require "tidemark.workloads.nixl"
local plans = require "tidemark.plan"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local tm = require "tidemark"

local SMALL = { total_buffer_size = "12M", max_block_size = "4K" }

---@return string said  the refusal, or the warnings
local function said_of(fields)
  local ok, plan = pcall(function()
    return plans.preview(nixl.new(fields), { backend = "local" })
  end)
  return ok and table.concat(plan.notes, "\n") or "refused: " .. tostring(plan)
end

describe("a scheme of nixlbench", function()
  -- Each case is the numbers of initiators and targets. "?" ran, but not on every target, and "!"
  -- crashed or waited in vain.
  for name, cases in
    tables.sorted_pairs({
      ["SG pairwise"] = "1+1 2+2 3+3 2+1! 1+2!",
      ["SG manytoone"] = "1+1 2+2! 2+1! 1+2!",
      ["SG onetomany"] = "1+1 2+2! 2+1! 1+2!",
      ["SG tp"] = "1+1 2+2! 2+1! 1+2!",
      ["MG pairwise"] = "1+1 2+2 2+1! 1+2?",
      ["MG manytoone"] = "1+1 2+2? 2+1 3+1 1+2?",
      ["MG onetomany"] = "1+1 2+2! 2+1! 1+2 1+3",
      ["MG tp"] = "1+1 2+2 2+1 1+2 4+2 2+4 3+2! 2+3?",
    })
  do
    it(name .. " is planned only where it runs", function()
      local mode, scheme = table.unpack(text.split(name, " "))
      for initiators, targets, outcome in cases:gmatch("(%d)%+(%d)([!?]?)") do
        local said = said_of(tables.merge(SMALL, {
          mode = mode,
          scheme = scheme,
          num_initiator_dev = initiators,
          num_target_dev = targets,
        }))
        local expected = { [""] = "^$", ["?"] = "targets unused$", ["!"] = "nixlbench cannot run" }
        assert.matches(expected[outcome], said, 1, false, initiators .. "+" .. targets)
      end
    end)
  end

  it("is refused with the advice to use mode MG only where that helps", function()
    local fields = tables.merge(SMALL, { num_initiator_dev = 2 })
    assert.matches('set mode = "MG"', said_of(tables.merge(fields, { scheme = "manytoone" })))
    assert.matches("change the scheme or the numbers", said_of(fields))
  end)

  it("is not judged for storage, or with a file of flags that Tidemark does not read", function()
    local fields = tables.merge(SMALL, { num_initiator_dev = 2 })
    assert.equal("", said_of(tables.merge(fields, { backend = "POSIX" })))
    assert.equal("", said_of(tables.merge(fields, { backend = "UCX", config_file = "/a.toml" })))
  end)
end)

describe("the NIXLBench workload", function()
  local VRAM = { initiator_seg_type = "VRAM", target_seg_type = "VRAM" }
  local PAIRS = { num_initiator_dev = 2, num_target_dev = 2 }

  local function asking(resources, ...)
    return tables.merge({ resources = resources }, ...)
  end

  for message, fields in
    tables.sorted_pairs({
      ["^refused.*8G must be divisible by num_initiator_dev times num_threads, which is 3"] = {
        num_threads = 3,
      },
      ["^refused.*8G, divided by 1, must hold a batch of 256 blocks of 64M"] = {
        max_batch_size = 256,
      },
      ["^refused.*device_list: name one device for each pair"] = { device_list = "mlx5_0,mlx5_1" },
      ["^refused.*op_type: expected READ or WRITE, got 'COPY'"] = { op_type = "COPY" },
      ["^refused.*mode: expected SG or MG"] = { mode = "XG" },
      ["seg_type: VRAM needs gpus_per_node = 1 .* asks for no GPU$"] = VRAM,
      ["VRAM needs gpus_per_node = 2 .* asks for 1$"] = asking({ gpus_per_node = 1 }, VRAM, PAIRS),
      ["fills 8G, which is 16G on a node, and the job asks for no memory"] = {},
      ["fills 8G, which is 8G on a node, and the job asks for 8G"] = asking({
        count = 2,
        memory = "8G",
      }),
      ["which is 32G on a node, and the job asks for 4G"] = asking(
        { memory_per_cpu = "1G" },
        PAIRS
      ),
      ["flags.obj_secret_key: this value will stay.* = tm.secret"] = {
        flags = "--obj-secret-key=hunter2",
      },
      ["flags.azure_blob_account_url: this value will stay"] = {
        flags = { azure_blob_account_url = "https://a.example/?sv=1&sig=abc" },
      },
    })
  do
    it("says: " .. message, function()
      assert.matches(message, said_of(fields))
    end)
  end

  it("warns once for all points, and never shows a secret's value", function()
    local flags = { obj_session_token = "hunter2" }
    local said = said_of(tables.merge(SMALL, { op_type = { "READ", "WRITE" }, flags = flags }))
    assert.equal(1, #text.lines(said))
    assert.not_matches("hunter2", said)
  end)

  it("says nothing of a job that has what it needs", function()
    for _, fields in ipairs({
      asking({ memory = "17G" }),
      asking({ memory = 0 }),
      asking({ gres = "gpu:2" }, VRAM, PAIRS),
      asking({ gpus = 1, memory = "9G" }, { initiator_seg_type = "VRAM" }),
      tables.merge(SMALL, { backend = "POSIX", target_seg_type = "VRAM" }),
      tables.merge(SMALL, { backend = "OBJ", flags = { obj_secret_key = tm.secret "HOME" } }),
    }) do
      assert.equal("", said_of(fields))
    end
  end)
end)
