#include "system/sha256.h"

#include <stdint.h>
#include <string.h>

enum { BLOCK = 64, ROUNDS = 64, WORDS = 8, LENGTH_BYTES = 8 };

/* These are the fractional parts of the square roots and the cube roots of the first primes. */
static const uint32_t initial_state[WORDS] = {
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
};
static const uint32_t round_constants[ROUNDS] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

static uint32_t rotate(uint32_t word, unsigned bits) {
  return word >> bits | word << (32 - bits);
}

static void expand(const unsigned char *block, uint32_t *schedule) {
  for (size_t i = 0; i < 16; i++) {
    const unsigned char *bytes = block + 4 * i;
    schedule[i] = (uint32_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
  }
  for (size_t i = 16; i < ROUNDS; i++) {
    uint32_t far = schedule[i - 15];
    uint32_t near = schedule[i - 2];
    schedule[i] = schedule[i - 16] + (rotate(far, 7) ^ rotate(far, 18) ^ far >> 3) +
                  schedule[i - 7] + (rotate(near, 17) ^ rotate(near, 19) ^ near >> 10);
  }
}

static void compress(uint32_t *state, const unsigned char *block) {
  uint32_t schedule[ROUNDS];
  expand(block, schedule);
  /* The variables have the names that the standard gives them. */
  uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
  uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
  /* Eight rounds bring each variable back to its name, so unrolled they need no copying. */
#pragma GCC unroll 8
  for (size_t i = 0; i < ROUNDS; i++) {
    uint32_t choice = (e & f) ^ (~e & g);
    uint32_t majority = (a & b) ^ (a & c) ^ (b & c);
    uint32_t first = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + choice +
                     round_constants[i] + schedule[i];
    uint32_t second = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + majority;
    h = g;
    g = f;
    f = e;
    e = d + first;
    d = c;
    c = b;
    b = a;
    a = first + second;
  }
  const uint32_t worked[WORDS] = {a, b, c, d, e, f, g, h};
  for (size_t i = 0; i < WORDS; i++)
    state[i] += worked[i];
}

void sha256_hex(const char *bytes, size_t length, char *hex) {
  uint32_t state[WORDS];
  memcpy(state, initial_state, sizeof state);
  size_t rest = length % BLOCK;
  for (size_t at = 0; at < length - rest; at += BLOCK)
    compress(state, (const unsigned char *)bytes + at);

  unsigned char tail[2 * BLOCK] = {0};
  size_t tail_length = rest + 1 + LENGTH_BYTES <= BLOCK ? BLOCK : sizeof tail;
  memcpy(tail, bytes + length - rest, rest);
  tail[rest] = 0x80;
  for (size_t i = 0; i < LENGTH_BYTES; i++)
    tail[tail_length - 1 - i] = (unsigned char)((uint64_t)length * 8 >> 8 * i);
  for (size_t at = 0; at < tail_length; at += BLOCK)
    compress(state, tail + at);

  for (size_t i = 0; i < SHA256_HEX_LENGTH; i++)
    hex[i] = "0123456789abcdef"[state[i / 8] >> (28 - 4 * (i % 8)) & 0xF];
}
