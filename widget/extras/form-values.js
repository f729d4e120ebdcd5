// The values that the page around the chat holds now.

export const currentValues = ({ values }) => (typeof values === "function" ? values() : values);
