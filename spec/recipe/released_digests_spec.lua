-- A run folder holds the digest of its recipe, and a resume is refused if the recipe now gives
-- another. The digest covers all text that a bundled recipe, a workload or a service puts into a
-- recipe, and the code of a bundled recipe's judging functions. So a change to any of those must
-- come with a way to accept the digests below, which release 0.1.0 wrote.
local laptop = require "spec.commands.laptop"

local CHECK = "check = function(m) return m ~= nil end"

local DIGESTS = {
  ['tm.load "fio"'] = "e8b8f19ebdc5",
  ['tm.load "hello"'] = "f373b2f457d8",
  ['tm.load "hpcc"'] = "8ae458dba565",
  ['tm.load "hpl"'] = "c01d371a3f6a",
  ['tm.load "ior"'] = "4346ba21426c",
  ['tm.load "iperf3"'] = "ac3acec2644d",
  ['tm.load "mlperf-inference"'] = "57de1e3a6ae5",
  ['tm.load "nccl"'] = "e80152150719",
  ['tm.load "nixlbench"'] = "4a53907b9d19",
  ['tm.load "node-health"'] = "7b14aecab9c3",
  ['tm.load "osu"'] = "923ead7614c1",
  ['tm.load "pingpong"'] = "4b63900d6857",
  ['tm.load "ray-mujoco"'] = "81ef87bee0b1",
  ['tm.load "stream"'] = "09fd920492f7",
  ['tm.load "ucx"'] = "14800cc29234",
  ['tm.load("stream"):with { CHECK }'] = "7ca3429f8fed",
  ['tm.workloads.nccl { subtest_name = "all_reduce_perf", CHECK }'] = "5aebdcc50e26",
  ['tm.workloads.nixl { image = "i.sif", backend = "UCX", CHECK }'] = "03840360d3e8",
  ['tm.workloads.mlperf { model = "resnet50", CHECK }'] = "16a4305efeb1",
  ['{ run = "x", services = { etcd = tm.services.etcd {} }, CHECK }'] = "d40dcab070b2",
  ['{ run = "x", services = { ray = tm.services.ray { cpus = 2 } }, CHECK }'] = "97bad2d7557e",
}

describe("a recipe keeps the digest that it had in release 0.1.0:", function()
  local box

  setup(function()
    box = laptop.new()
  end)

  teardown(function()
    box:remove()
  end)

  for recipe, digest in pairs(DIGESTS) do
    it(recipe, function()
      box:write("r.lua", "return " .. recipe:gsub("CHECK", CHECK))
      local result = box:tidemark("-e", 'require("tidemark.recipe").digest(tm.load "r.lua")')
      assert.equal(digest, result.stdout:sub(1, #digest), result.stderr)
    end)
  end
end)
