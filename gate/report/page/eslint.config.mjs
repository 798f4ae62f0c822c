import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    files: ["page.js"],
    rules: {
      "no-undef": "off", // tsc knows the browser's globals.
      eqeqeq: "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "A function's name must stay text.",
        })),
      ],
    },
  },
];
