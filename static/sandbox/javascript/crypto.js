// Browsers keep most of `crypto` for secure contexts, and the frame's workers may not count as one.

const SUBTLE =
  "decrypt deriveBits deriveKey digest encrypt exportKey generateKey importKey sign unwrapKey verify wrapKey";
const getRandomValues = crypto.getRandomValues.bind(crypto);

/** `cannotRun(reason)` fails the running test, and throws. */
export function completeCrypto(cannotRun) {
  const refusal = (name) => async () => cannotRun(`The sandbox does not provide crypto.subtle.${name}.`);
  crypto.randomUUID ??= randomUUID;
  crypto.subtle ??= Object.fromEntries(SUBTLE.split(" ").map((name) => [name, refusal(name)]));
}

/** A version 4 UUID: random but for its version and variant bits. */
function randomUUID() {
  const bytes = getRandomValues(new Uint8Array(16));
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  const hex = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  return hex.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}
