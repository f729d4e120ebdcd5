// Stores JSON in localStorage, or in memory where that is blocked.

const inMemory = {};

export function readStored(key) {
  try {
    return JSON.parse(localStorage.getItem(key)) ?? inMemory[key];
  } catch {
    return inMemory[key];
  }
}

export function writeStored(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
  } catch {
    inMemory[key] = value;
  }
}
