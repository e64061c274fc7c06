-- Every reason that Slurm 20.11 to 26.05 can give for a pending job, with its class.
local reasons = require "tidemark.backend.slurm.reasons"

local NAMES = {
  never = [[
    InvalidAccount DependencyNeverSatisfied JobHoldMaxRequeue BurstBufferOperation
    ReservationDeleted ReservationInvalid
  ]],
  never_here = [[
    PartitionNodeLimit PartitionTimeLimit BadConstraints InvalidQOS QOSNotAllowed AccountNotAllowed
    QOSMaxCpuPerJobLimit QOSMaxCpuMinutesPerJobLimit QOSMaxNodePerJobLimit
    QOSMaxWallDurationPerJobLimit QOSMinCpuNotSatisfied AssocMaxCpuPerJobLimit
    AssocMaxCpuMinutesPerJobLimit AssocMaxNodePerJobLimit AssocMaxWallDurationPerJobLimit
    AssocMaxUnknownPerJob AssocMaxUnknownPerNode AssocMaxUnknownMinutesPerJob AssocMaxCpuPerNode
    AssocMaxMemPerJob AssocMaxMemPerNode AssocMaxMemMinutesPerJob AssocMaxNodeMinutesPerJob
    AssocMaxEnergyPerJob AssocMaxEnergyPerNode AssocMaxEnergyMinutesPerJob AssocMaxGRESPerJob
    AssocMaxGRESPerNode AssocMaxGRESMinutesPerJob AssocMaxLicensePerJob AssocMaxLicenseMinutesPerJob
    AssocMaxBBPerJob AssocMaxBBPerNode AssocMaxBBMinutesPerJob QOSMaxUnknownPerJob
    QOSMaxUnknownPerNode QOSMaxUnknownMinutesPerJob QOSMinUnknown QOSMaxCpuPerNode
    QOSMaxMemoryPerJob QOSMaxMemoryPerNode QOSMaxMemoryMinutesPerJob QOSMinMemory
    QOSMaxNodeMinutesPerJob QOSMinNode QOSMaxEnergyPerJob QOSMaxEnergyPerNode
    QOSMaxEnergyMinutesPerJob QOSMinEnergy QOSMaxGRESPerJob QOSMaxGRESPerNode
    QOSMaxGRESMinutesPerJob QOSMinGRES QOSMaxLicensePerJob QOSMaxLicenseMinutesPerJob QOSMinLicense
    QOSMaxBBPerJob QOSMaxBBPerNode QOSMinBB PartitionConfig MaxMemPerLimit AssocMaxBillingPerJob
    AssocMaxBillingPerNode AssocMaxBillingMinutesPerJob QOSMaxBillingPerJob QOSMaxBillingPerNode
    QOSMaxBillingMinutesPerJob QOSMinBilling
  ]],
  nodes = [[
    Resources ReqNodeNotAvail NodeDown
  ]],
  wait = [[
    None Prolog Priority Dependency PartitionDown PartitionInactive JobHeldAdmin JobHeldUser
    BeginTime Licenses AssociationJobLimit AssociationResourceLimit AssociationTimeLimit Reservation
    FrontEndDown SchedDefer SystemFailure JobLaunchFailure NonZeroExitCode TimeLimit InactiveLimit
    QOSUsageThreshold QOSJobLimit QOSResourceLimit QOSTimeLimit BlockMaxError BlockFreeAction
    Cleaning QOSGrpCPUMinutesLimit QOSGrpCPURunMinutesLimit QOSGrpJobsLimit QOSGrpSubmitJobsLimit
    QOSGrpWallLimit QOSMaxJobsPerUserLimit QOSMaxSubmitJobPerUserLimit AssocGrpCPUMinutesLimit
    AssocGrpCPURunMinutesLimit AssocGrpJobsLimit AssocGrpSubmitJobsLimit AssocGrpWallLimit
    AssocMaxJobsLimit AssocMaxSubmitJobLimit JobArrayTaskLimit BurstBufferResources
    BurstBufferStageIn PowerNotAvail PowerReserved AssocGrpUnknown AssocGrpUnknownMinutes
    AssocGrpUnknownRunMinutes AssocGrpMemMinutes AssocGrpMemRunMinutes AssocGrpNodeMinutes
    AssocGrpNodeRunMinutes AssocGrpEnergyMinutes AssocGrpEnergyRunMinutes AssocGrpGRESMinutes
    AssocGrpGRESRunMinutes AssocGrpLicenseMinutes AssocGrpLicenseRunMinutes AssocGrpBBMinutes
    AssocGrpBBRunMinutes QOSGrpUnknown QOSGrpUnknownMinutes QOSGrpUnknownRunMinutes
    QOSMaxUnknownPerUser QOSGrpMemoryMinutes QOSGrpMemoryRunMinutes QOSGrpNodeMinutes
    QOSGrpNodeRunMinutes QOSGrpEnergyMinutes QOSGrpEnergyRunMinutes QOSGrpGRESMinutes
    QOSGrpGRESRunMinutes QOSGrpLicenseMinutes QOSGrpLicenseRunMinutes QOSGrpBBMinutes
    QOSGrpBBRunMinutes DeadLine MaxUnknownPerAccount MaxJobsPerAccount MaxSubmitJobsPerAccount
    AccountingPolicy FedJobLock OutOfMemory AssocGrpBillingMinutes AssocGrpBillingRunMinutes
    QOSGrpBillingMinutes QOSGrpBillingRunMinutes RaisedSignal Constraints MaxBBRunMinsPerAccount
    MaxBillingRunMinsPerAccount MaxCpuRunMinsPerAccount MaxEnergyRunMinsPerAccount
    MaxGRESRunMinsPerAccount MaxNodeRunMinsPerAccount MaxLicenseRunMinsPerAccount
    MaxMemoryRunMinsPerAccount MaxUnknownRunMinsPerAccount MaxBBRunMinsPerUser
    MaxBillingRunMinsPerUser MaxCpuRunMinsPerUser MaxEnergyRunMinsPerUser MaxGRESRunMinsPerUser
    MaxNodeRunMinsPerUser MaxLicenseRunMinsPerUser MaxMemoryRunMinsPerUser MaxUnknownRunMinsPerUser
    MaxPoweredUpNodes MpiPortsBusy NvidiaImexChannels
  ]],
}

local USAGE = {
  ["association GrpTRES"] = [[
    AssocGrpCpuLimit AssocGrpMemLimit AssocGrpNodeLimit AssocGrpEnergy AssocGrpGRES AssocGrpLicense
    AssocGrpBB AssocGrpBilling
  ]],
  ["qos GrpTRES"] = [[
    QOSGrpCpuLimit QOSGrpMemLimit QOSGrpNodeLimit QOSGrpEnergy QOSGrpGRES QOSGrpLicense QOSGrpBB
    QOSGrpBilling
  ]],
  ["qos MaxTRESPerAccount"] = [[
    MaxBBPerAccount MaxCpuPerAccount MaxEnergyPerAccount MaxGRESPerAccount MaxNodePerAccount
    MaxLicensePerAccount MaxMemoryPerAccount MaxBillingPerAccount
  ]],
  ["qos MaxTRESPerUser"] = [[
    QOSMaxCpuPerUserLimit QOSMaxNodePerUserLimit QOSMaxMemoryPerUser QOSMaxEnergyPerUser
    QOSMaxGRESPerUser QOSMaxLicensePerUser QOSMaxBBPerUser QOSMaxBillingPerUser
  ]],
}

local SENTENCES = {
  never = {
    "launch failed requeued held",
    "launch failure limit exceeded requeued held",
    "user env retrieval failed requeued held",
    "Reservation course was deleted",
    "Reservation course is invalid",
    "burst_buffer/lua: slurm_bb_setup: no space",
  },
  never_here = {
    "Job's QOS not known, so it can't use this partition (gpu allows long)",
    "Job's QOS not permitted to use this partition (gpu allows long not normal)",
    "Job's QOS not permitted to use this partition (gpu denies long,low including low)",
    "Job's account not known, so it can't use this partition (gpu allows biology)",
    "Job's account not permitted to use this partition (gpu allows biology not physics)",
    "uid 1001 not in group permitted to use this partition (gpu). groups allowed: staff",
  },
  nodes = {
    "ReqNodeNotAvail, UnavailableNodes:n[1-2]",
    "ReqNodeNotAvail, May be reserved for other job",
    "ReqNodeNotAvail, Reserved for maintenance",
    "Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions",
    "Nodes required for job are DOWN, DRAINED, REBOOTING or reserved for jobs in higher priority",
    "Required nodes lack available resources",
    "Required nodes do not fit topology",
    "No suitable topology unit found",
    "No suitable topology unit found for segment",
    "Insufficient resources in topology unit",
    "Weight-based selection could not satisfy request within topology unit",
    "Exceeded maximum node limit during topology allocation",
    "No available nodes in topology",
  },
  wait = {
    "job requeued in held state",
    "job requeued in special exit state",
    "burst_buffer/lua: Stage-out in progress",
    "AReasonOfSomeLaterRelease",
    "",
  },
}

local function check(class, said)
  local reason = reasons.read(said)
  assert.equal(class, reason.class, said)
  assert.equal(class:find("^never") ~= nil, reason.why ~= nil, said)
end

describe("the reason of a pending job", function()
  for class, names in pairs(NAMES) do
    it("can be of the class " .. class, function()
      for name in names:gmatch("%S+") do
        check(class, name)
      end
      for _, sentence in ipairs(SENTENCES[class]) do
        check(class, sentence)
      end
    end)
  end

  it("can name a limit on several jobs together", function()
    for limit, names in pairs(USAGE) do
      for name in names:gmatch("%S+") do
        check("usage", name)
        local reason = reasons.read(name)
        assert.equal(limit, reason.holder .. " " .. reason.limit, name)
        assert.matches(reason.resource:sub(1, 2), name:lower())
      end
    end
  end)
end)
