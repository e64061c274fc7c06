-- A small log in each format, with invented numbers. `gives` has some of its values.
local gpu_logs = require "spec.parsers.gpu_logs"

local M = {}

M.dcgm = {
  gives = { ["tests_passed gpu=0"] = 1, ["host_to_gpu_bandwidth gpu=0"] = 52.25 },
  text = gpu_logs.dcgm(4, {
    { "Deployment", "software", { "Pass" } },
    { "Integration", "pcie", { { "Pass", info = "Host to GPU bandwidth:\t\t52.25 GB/s" } } },
  }),
}

M.gpu_burn = {
  gives = { ["gflops gpu=0"] = 510, ["gflops gpu=1"] = 495, ["max_temperature gpu=1"] = 71 },
  text = gpu_logs.gpu_burn({ { 200, 500, 520 }, { 210, 490, 500 } }),
}

M.nvbandwidth = {
  gives = { ["bandwidth column=1 row=0 test=host_to_device_memcpy_ce"] = 27.5 },
  text = gpu_logs.nvbandwidth({ { "host_to_device_memcpy_ce", { { 55.25, 27.5 } } } }),
}

M.perftest = {
  gives = { ["bandwidth device=mlx5_0 size=4"] = 8.5, ["peak_bandwidth device=mlx5_0 size=2"] = 5 },
  text = gpu_logs.perftest({ rates = { 4, 8.5 } }),
}

M.fio = {
  gives = { read_bandwidth = 4096000, read_iops = 1000.5, read_completion_latency_p99 = 7000 },
  text = [[
note: both iodepth >= 1 and synchronous I/O engine are selected
{
  "fio version" : "fio-3.33",
  "jobs" : [
    {
      "jobname" : "probe",
      "error" : 0,
      "read" : {
        "io_bytes" : 8192000,
        "bw_bytes" : 4096000,
        "bw" : 4000,
        "iops" : 1000.500000,
        "clat_ns" : {
          "mean" : 900.25,
          "percentile" : {
            "99.000000" : 7000
          }
        }
      },
      "write" : {
        "io_bytes" : 0,
        "bw_bytes" : 0
      }
    }
  ]
}
]],
}

M.gromacs = {
  gives = {
    performance = 12.5,
    wall_time = 13.824,
    total_energy = -4001.5,
    initial_potential_energy = -5000,
  },
  text = [[
                      :-) GROMACS - gmx mdrun, 2022.5 (-:
GROMACS:      gmx mdrun, version 2022.5
Started mdrun on rank 0 Mon Jan  4 10:15:00 2027
   Energies (kJ/mol)
        LJ (SR)      Potential    Kinetic En.
    1.00000e+02   -5.00000e+03    1.00000e+03
   Total Energy    Temperature Pressure (bar)
   -4.00000e+03    3.00000e+02    1.50000e+00
   Energies (kJ/mol)
        LJ (SR)      Potential    Kinetic En.
    1.10000e+02   -4.90000e+03    8.98500e+02
   Total Energy    Temperature Pressure (bar)
   -4.00150e+03    2.70000e+02    1.50000e+00
	<====  A V E R A G E S  ====>
   Energies (kJ/mol)
        LJ (SR)      Potential    Kinetic En.
    1.05000e+02   -4.95000e+03    9.49250e+02
   Total Energy    Temperature Pressure (bar)
   -4.00075e+03    2.85000e+02    1.50000e+00
               Core t (s)   Wall t (s)        (%)
       Time:       55.296       13.824      400.0
                 (ns/day)    (hour/ns)
Performance:       12.500        1.920
Finished mdrun on rank 0 Mon Jan  4 10:15:14 2027
]],
}

M.hpcc = {
  gives = { hpl = 2.5e-05, star_stream_triad = 11.5, processes = 1 },
  text = [[
This is the DARPA/DOE HPC Challenge Benchmark version 1.5.0 October 2012
              0 tests completed and failed residual checks,
Begin of Summary section.
Success=1
CommWorldProcs=1
HPL_Tflops=2.5e-05
StarSTREAM_Triad=11.5
AvgPingPongLatency_usec=-1
End of Summary section.
]],
}

M.hpcg = {
  gives = { gflops = 41.25, time = 1850.5, spmv = 44.5, bandwidth = 312.75, processes = 8 },
  text = [[
HPCG-Benchmark
version=3.1
Machine Summary=
Machine Summary::Distributed Processes=8
Reproducibility Information::Result=PASSED
Benchmark Time Summary::SpMV=260.5
Benchmark Time Summary::Total=1850.5
Floating Point Operations Summary::Raw SpMV=1.15e+13
Floating Point Operations Summary::Total=7.7e+13
GB/s Summary::Total with convergence and optimization phase overhead=312.75
GFLOP/s Summary::Raw SpMV=44.5
GFLOP/s Summary::Total with convergence and optimization phase overhead=41.25
Final Summary::HPCG result is VALID with a GFLOP/s rating of=41.25
Final Summary::HPCG 2.4 rating for historical reasons is=41.5
]],
}

M.hpl = {
  gives = {
    ["gflops n=900 nb=64 p=1 q=2 variant=WR11C2R4"] = 12.15,
    ["time n=1800 nb=64 p=1 q=2 variant=WR11C2R4"] = 0.25,
  },
  text = [[
HPLinpack 2.3  --  High-Performance Linpack benchmark  --   December 2, 2018
T/V                N    NB     P     Q               Time                 Gflops
--------------------------------------------------------------------------------
WR11C2R4         900    64     1     2               0.04             1.2150e+01
||Ax-b||_oo/(eps*(||A||_oo*||x||_oo+||b||_oo)*N)=   5.10000000e-03 ...... PASSED
T/V                N    NB     P     Q               Time                 Gflops
--------------------------------------------------------------------------------
WR11C2R4        1800    64     1     2               0.25             1.5552e+01
||Ax-b||_oo/(eps*(||A||_oo*||x||_oo+||b||_oo)*N)=   6.20000000e-03 ...... PASSED
Finished      2 tests with the following results:
              2 tests completed and passed residual checks,
              0 tests completed and failed residual checks,
              0 tests skipped because of illegal input values.
]],
}

M.imb = {
  gives = {
    ["time benchmark=PingPong processes=2 size=0"] = 1.25,
    ["bandwidth benchmark=PingPong processes=2 size=1024"] = 512,
    ["time benchmark=Barrier processes=4"] = 3.5,
  },
  text = [[
#    Intel(R) MPI Benchmarks 2021.7, MPI-1 part
# Benchmarking PingPong
# #processes = 2
# ( 2 additional processes waiting in MPI_Barrier)
       #bytes #repetitions      t[usec]   Mbytes/sec      defects
            0         1000         1.25         0.00         0.00
         1024         1000         2.00       512.00         0.00

# Benchmarking Barrier
# #processes = 4
 #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]
         1000         3.00         4.00         3.50

# All processes entering MPI_Finalize
]],
}

M.ior = {
  gives = { write_bandwidth = 90.5, write_bandwidth_max_mb = 104.86, read_iops = 75, tasks = 4 },
  text = [[
IOR-4.0.0: MPI Coordinated Test of Parallel I/O
TestID              : 0
access    bw(MiB/s)  IOPS       total(s)   iter
write     100.00     50.00      1.00       0
read      150.00     75.00      0.67       0
Max Write: 100.00 MiB/sec (104.86 MB/sec)
Summary of all tests:
Operation   Max(MiB)   Min(MiB)  Mean(MiB)   StdDev  Mean(OPs)   StdDev    Mean(s) Test# #Tasks
write         100.00      81.00      90.50     9.50      45.25     4.75    1.11000     0      4
read          150.00     150.00     150.00     0.00      75.00     0.00    0.67000     0      4
Finished            : Mon Jan  4 10:15:00 2027
]],
}

M.iperf3 = {
  gives = { bandwidth = 9.25e9, sent_bandwidth = 9.5e9, retransmits = 3 },
  text = [[
{
  "start": {
    "connected": [{
        "socket": 5
      }],
    "version": "iperf 3.12"
  },
  "end": {
    "sum_sent": {
      "bits_per_second": 9.5e+09,
      "retransmits": 3
    },
    "sum_received": {
      "bits_per_second": 9250000000
    }
  }
}
]],
}

M.lammps = {
  gives = { loop_time = 2.5, performance = 3.456, step_rate = 40, atom_step_rate = 0.16 },
  text = [[
LAMMPS (2 Aug 2023 - Update 3)
   Step          Temp          TotEng
         0   300           -113.25
       100   298.5         -113.5
Loop time of 2.5 on 4 procs for 100 steps with 4000 atoms

Performance: 3.456 ns/day, 6.944 hours/ns, 40.000 timesteps/s, 160.000 katom-step/s
Dangerous builds = 0
Total wall time: 0:00:03
]],
}

M.loadgen = {
  gives = { headline = 1.25e6, latency_p99 = 9000, min_duration = 600000 },
  text = [[
================================================
MLPerf Results Summary
================================================
Scenario : Offline
Mode     : PerformanceOnly
Samples per second: 1.25e+06
Result is : VALID
  Min duration satisfied : Yes
  Early stopping satisfied: Yes
99.00 percentile latency (ns)   : 9000
min_duration (ms): 600000

No warnings encountered during test.

No errors encountered during test.
]],
}

M.nccl = {
  gives = { ["busbw size=2048"] = 0.15, ["in_place_time size=1024"] = 19, peak_busbw = 0.15 },
  text = [[
# nThread 1 nGpus 1 minBytes 1024 maxBytes 2048 step: 2(factor)
#  size      count   type  redop  root    time  algbw  busbw #wrong    time  algbw  busbw #wrong
#   (B) (elements)                        (us) (GB/s) (GB/s)           (us) (GB/s) (GB/s)
   1024        256  float    sum    -1   20.10   0.05   0.08      0   19.00   0.05   0.08      0
   2048        512  float    sum    -1   20.50   0.10   0.15      0   20.00   0.10   0.16      0
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 0.1175
]],
}

M.nixlbench = {
  gives = { ["bandwidth batch=1 block=8192"] = 1.5, ["latency batch=1 block=4096"] = 1.25e6 },
  text = [[
NIXLBench Configuration
Start block size (--start_block_size=N)   : 4096
Max block size (--max_block_size=N)       : 8192
Start batch size (--start_batch_size=N)   : 1
Max batch size (--max_batch_size=N)       : 1
Block Size (B)      Batch Size     Avg Lat. (us)  B/W (MiB/Sec)  B/W (GiB/Sec)  B/W (GB/Sec)
--------------------------------------------------------------------------------------------
4096                1              1.25e+06       0.003125       3.05176e-06    3.2768e-06
8192                1              5.46133        1430.51        1.39698        1.5
]],
}

M.osu = {
  gives = { ["latency size=1"] = 1.75, ["latency size=2"] = 1.85 },
  text = [[
# OSU MPI Latency Test v7.4
# Datatype: MPI_CHAR.
# Size       Avg Latency(us)        Validation
1                       1.75              Pass
2                       1.85              Pass
]],
}

M.stream = {
  gives = { triad = 14000.5, ["min_time kernel=copy"] = 0.016, threads = 2 },
  text = [[
STREAM version $Revision: 5.10 $
Array size = 10000000 (elements), Offset = 0 (elements)
Number of Threads requested = 4
Number of Threads counted = 2
Function    Best Rate MB/s  Avg time     Min time     Max time
Copy:           10000.0     0.017000     0.016000     0.018000
Scale:          11000.0     0.015000     0.014545     0.016000
Add:            13000.0     0.019000     0.018462     0.020000
Triad:          14000.5     0.018000     0.017142     0.019000
Solution Validates: avg error less than 1.000000e-13 on all three arrays
]],
}

M.ucx = {
  gives = { latency = 2.5, latency_p50 = 2.25, bandwidth = 3.05, message_rate = 400000 },
  text = [[
|         |              |        latency (usec)        | bandwidth (MB/s)  | message rate (msg/s) |
+---------+--------------+----------+---------+---------+---------+---------+----------+-----------+
|  Stage  | # iterations | 50.0%ile | average | overall | average | overall | average  |  overall  |
+---------+--------------+----------+---------+---------+---------+---------+----------+-----------+
[thread 0]           900      2.100     2.400     2.400      3.18      3.18     416667      416667
Final:              1000      2.250     3.400     2.500      2.24      3.05     294118      400000
]],
}

return M
