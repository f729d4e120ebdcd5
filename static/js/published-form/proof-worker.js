// Solves an ALTCHA challenge of the algorithm SHA-256: finds the counter whose key begins with `keyPrefix`.
// It has a SHA-256 of its own, since plain HTTP has no `crypto.subtle`. Every message here fits one block.

const PRIMES = [];
for (let number = 2; PRIMES.length < 64; number++) if (PRIMES.every((prime) => number % prime)) PRIMES.push(number);
const fraction = (root) => (root % 1) * 2 ** 32;
const START = Int32Array.from(PRIMES.slice(0, 8), (prime) => fraction(Math.sqrt(prime)));
const ROUNDS = Int32Array.from(PRIMES, (prime) => fraction(Math.cbrt(prime)));

const rotate = (word, bits) => (word >>> bits) | (word << (32 - bits));
const words = new Int32Array(64);

/** Replaces the message in the first `length` words with its hash. */
function hash(length) {
  words.fill(0, length, 16);
  words[length] = 1 << 31;
  words[15] = length * 32;
  for (let i = 16; i < 64; i++) {
    const far = words[i - 15], near = words[i - 2];
    words[i] = words[i - 16] + (rotate(far, 7) ^ rotate(far, 18) ^ (far >>> 3)) + words[i - 7] + (rotate(near, 17) ^ rotate(near, 19) ^ (near >>> 10));
  }
  let a = START[0], b = START[1], c = START[2], d = START[3], e = START[4], f = START[5], g = START[6], h = START[7];
  for (let i = 0; i < 64; i++) {
    const first = (h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g)) + ROUNDS[i] + words[i]) | 0;
    const second = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    h = g, g = f, f = e, e = (d + first) | 0, d = c, c = b, b = a, a = (first + second) | 0;
  }
  [a, b, c, d, e, f, g, h].forEach((word, i) => (words[i] = START[i] + word));
}

onmessage = ({ data: { salt, nonce, cost, keyPrefix } }) => {
  const seed = (salt + nonce).match(/.{8}/g).map((digits) => parseInt(digits, 16));
  for (let counter = 0; ; counter++) {
    words.set([...seed, counter]);
    for (let round = 0; round < cost; round++) hash(round ? 8 : seed.length + 1);
    const derivedKey = Array.from(words.subarray(0, 8), (word) => (word >>> 0).toString(16).padStart(8, "0")).join("");
    if (derivedKey.startsWith(keyPrefix)) return postMessage({ counter, derivedKey });
  }
};
