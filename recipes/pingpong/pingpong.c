/* Measures the network between MPI ranks, in one of two ways.

   pingpong BYTES ROUNDS     Two ranks bounce a message: one byte for the latency, a large one for
                             the bandwidth. Both figures are for one way, or half of a round trip.
   pingpong --group SECONDS  Any number of ranks, each on a node of its own, meet in changing pairs.
                             The bandwidth is that of the slowest pair in its slower direction. */
#include <limits.h>
#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2, PATTERN_PERIOD = 251, ROUNDS_PER_WARMUP = 10 };

/* With this many partners for each, every two ranks of up to 16 meet. */
enum { MOST_PARTNERS = 15 };

/* A burst is what a rank sends between two barriers. It starts small enough for the slowest
   network, and doubles until it takes this share of the time for one step. */
enum { FIRST_BURST = 16 << 10, LARGEST_MESSAGE = 4 << 20, BURSTS_PER_STEP = 10 };

enum { TIMED_BARRIERS = 4, BARRIERS_PER_BURST = 50 };
#define LONGEST_NEEDED_SECONDS 0.1

typedef char HostName[MPI_MAX_PROCESSOR_NAME];

static _Noreturn void stop(int code, const char *message) {
  (void)fprintf(stderr, "pingpong: %s\n", message);
  MPI_Abort(MPI_COMM_WORLD, code);
  exit(code);
}

static int parse_count(const char *text) {
  char *rest = NULL;
  long count = strtol(text, &rest, 10);
  if (count < 1 || count > INT_MAX || *rest != '\0')
    stop(EXIT_USAGE, "BYTES and ROUNDS are whole numbers from 1 up");
  return (int)count;
}

static void *allocate(size_t count, size_t size) {
  void *memory = calloc(count, size);
  if (memory == NULL)
    stop(EXIT_FAILURE, "out of memory");
  return memory;
}

static unsigned char *new_message(int bytes) {
  unsigned char *message = allocate((size_t)bytes, 1);
  for (int index = 0; index < bytes; index++)
    message[index] = (unsigned char)(1 + index % PATTERN_PERIOD);
  return message;
}

static void check_message(const unsigned char *sent, const unsigned char *received, int bytes) {
  if (memcmp(sent, received, (size_t)bytes) != 0)
    stop(EXIT_FAILURE, "the message arrived wrong");
}

/* Only rank 0 gets the names. */
static HostName *gather_hosts(int ranks) {
  HostName own = "";
  HostName *hosts = allocate((size_t)ranks, sizeof *hosts);
  int length = 0;
  MPI_Get_processor_name(own, &length);
  MPI_Gather(own, sizeof own, MPI_CHAR, hosts, sizeof own, MPI_CHAR, 0, MPI_COMM_WORLD);
  return hosts;
}

/* Rank 1 sends back what it got, so what arrives at rank 0 has crossed the link both ways. */
static void bounce(int rank, const unsigned char *sent, unsigned char *received, int bytes,
                   int rounds) {
  for (int round = 0; round < rounds; round++) {
    if (rank == 0)
      MPI_Send(sent, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(received, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
      MPI_Send(received, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  }
}

static double one_way_seconds(int rank, int bytes, int rounds) {
  unsigned char *sent = new_message(bytes);
  unsigned char *received = allocate((size_t)bytes, 1);

  /* The first messages also pay for the connection and for fresh pages. */
  bounce(rank, sent, received, bytes, 1 + rounds / ROUNDS_PER_WARMUP);
  double start = MPI_Wtime();
  bounce(rank, sent, received, bytes, rounds);
  double seconds = MPI_Wtime() - start;

  check_message(sent, received, bytes);
  free(sent);
  free(received);
  return seconds / rounds / 2;
}

static void test_pair(int rank, int bytes, int rounds) {
  HostName *hosts = gather_hosts(2);
  double latency = one_way_seconds(rank, 1, rounds);
  double transfer = one_way_seconds(rank, bytes, rounds);
  if (rank == 0) {
    printf("between %s and %s\n", hosts[0], hosts[1]);
    printf("latency: %.6g us\n", latency * 1e6);
    printf("bandwidth: %.6g GB/s\n", bytes / transfer / 1e9);
  }
  free(hosts);
}

/* In a step, one rank of each pair sends to the other. If both sent at once, the answers of one
   could wait behind its own data, which halves the bandwidth in some runs and not in others. */
typedef struct {
  int number;
  int rank;
  int partner; /* MPI_PROC_NULL for the rank that has none */
  bool is_sender;
  unsigned char *sent;
  unsigned char *received;
} Step;

/* Ranks whose numbers add up to the turn are partners, and the one that this leaves alone gets the
   rank `circle`, if there is one. All ranks have met after `circle` turns, which is an odd number.
 */
static int partner_of(int rank, int ranks, int circle, int turn) {
  if (rank == circle)
    return (turn % 2 == 0 ? turn : turn + circle) / 2;
  int partner = (turn + circle - rank) % circle;
  if (partner != rank)
    return partner;
  return circle < ranks ? circle : MPI_PROC_NULL;
}

static int message_bytes(long long burst) {
  return burst < LARGEST_MESSAGE ? (int)burst : LARGEST_MESSAGE;
}

/* Returns when the slowest rank has received its burst. */
static void send_burst(const Step *step, long long burst) {
  int bytes = message_bytes(burst);
  for (long long done = 0; done < burst; done += bytes) {
    if (step->is_sender)
      MPI_Send(step->sent, bytes, MPI_BYTE, step->partner, 0, MPI_COMM_WORLD);
    else
      MPI_Recv(step->received, bytes, MPI_BYTE, step->partner, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

/* A burst must outlast its barrier many times, or the figure would be one of latency. */
static double shortest_burst(double step_seconds) {
  double start = MPI_Wtime();
  for (int count = 0; count < TIMED_BARRIERS; count++)
    MPI_Barrier(MPI_COMM_WORLD);
  double needed = BARRIERS_PER_BURST * (MPI_Wtime() - start) / TIMED_BARRIERS;
  needed = needed < LONGEST_NEEDED_SECONDS ? needed : LONGEST_NEEDED_SECONDS;
  return needed > step_seconds / BURSTS_PER_STEP ? needed : step_seconds / BURSTS_PER_STEP;
}

/* Returns bytes per second on rank 0, whose clock decides for all ranks. Only bursts of the last
   size count, and at least two, so that a stall in a small one is not taken for a slow network. */
static double measure_step(const Step *step, double seconds) {
  memset(step->received, 0, LARGEST_MESSAGE);
  /* The first message also pays for the connection. */
  send_burst(step, FIRST_BURST);
  double shortest = shortest_burst(seconds);
  double now = MPI_Wtime();
  double end = now + seconds;
  double counted_from = now;
  double printed_at = now;
  long long burst = FIRST_BURST;
  long long counted = 0;
  for (long long next = burst; next > 0; MPI_Bcast(&next, 1, MPI_LONG_LONG, 0, MPI_COMM_WORLD)) {
    double began = now;
    burst = next;
    send_burst(step, burst);
    now = MPI_Wtime();
    counted++;
    if (now - began < shortest) {
      next = 2 * burst;
      counted = 0;
      counted_from = now;
    } else if (now >= end && counted >= 2) {
      next = 0;
    }
    if (step->rank == 0 && now - printed_at >= 1) {
      printf("step %d: %.0f s to go\n", step->number, end > now ? end - now : 0);
      printed_at = now;
    }
  }
  if (!step->is_sender)
    check_message(step->sent, step->received, message_bytes(burst));
  return (double)(counted * burst) / (now - counted_from);
}

/* Two ranks on one node would measure its memory. */
static void check_hosts(int rank, int ranks) {
  HostName *hosts = gather_hosts(ranks);
  int is_shared = 0;
  for (int first = 0; rank == 0 && first < ranks; first++) {
    printf("rank %d is on %s\n", first, hosts[first]);
    for (int second = 0; second < first; second++)
      is_shared |= strcmp(hosts[first], hosts[second]) == 0;
  }
  free(hosts);
  MPI_Bcast(&is_shared, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (!is_shared)
    return;
  /* After MPI_Abort, the other ranks' errors about lost connections would bury the message. */
  if (rank == 0)
    (void)fputs("two ranks are on one node; give each node one task\n", stderr);
  MPI_Finalize();
  exit(rank == 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

static void test_group(int rank, int ranks, double seconds) {
  check_hosts(rank, ranks);
  Step step = {.rank = rank, .sent = new_message(LARGEST_MESSAGE)};
  step.received = allocate(LARGEST_MESSAGE, 1);
  int circle = ranks - 1 + ranks % 2;
  int turns = circle < MOST_PARTNERS ? circle : MOST_PARTNERS;
  double slowest = INFINITY;
  for (int index = 0; index < 2 * turns; index++) {
    step.number = index + 1;
    step.partner = partner_of(rank, ranks, circle, index / 2 * circle / turns);
    step.is_sender = step.partner == MPI_PROC_NULL || (rank < step.partner) == (index % 2 == 0);
    double rate = measure_step(&step, seconds / (2 * turns));
    slowest = rate < slowest ? rate : slowest;
    if (rank == 0)
      printf("step %d: %.6g GB/s\n", step.number, rate / 1e9);
  }
  /* A rank that has found a wrong message stops the others before there is a result. */
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0)
    printf("slowest of %d nodes: %.6g GB/s\n", ranks, slowest / 1e9);
  free(step.sent);
  free(step.received);
}

static double parse_seconds(const char *text) {
  char *rest = NULL;
  double seconds = strtod(text, &rest);
  if (!(seconds > 0 && isfinite(seconds)) || *rest != '\0')
    stop(EXIT_USAGE, "SECONDS is a number above 0");
  return seconds;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  /* Each line shows at once that the test has not hung. */
  (void)setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (argc == 3 && strcmp(argv[1], "--group") == 0) {
    if (ranks < 2)
      stop(EXIT_USAGE, "there is one rank; use two nodes or more, and the launcher of this MPI");
    test_group(rank, ranks, parse_seconds(argv[2]));
  } else if (argc == 3 && ranks == 2) {
    test_pair(rank, parse_count(argv[1]), parse_count(argv[2]));
  } else {
    stop(EXIT_USAGE, "usage: mpirun -np 2 pingpong BYTES ROUNDS, or pingpong --group SECONDS");
  }
  return MPI_Finalize();
}
