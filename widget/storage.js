// What outlasts a reload. Where the browser blocks storage, it lasts as long as the page.

const inMemory = {};

export function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(key)) ?? inMemory[key];
  } catch {
    return inMemory[key];
  }
}

export function remember(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
  } catch {
    inMemory[key] = value;
  }
}
