// The theme's button, and each figure's SVG link, which reuses the image's own data.
(() => {
  for (const link of document.querySelectorAll("a.svg")) {
    link.href = link.closest("figure").querySelector("img").src;
    link.hidden = false;
  }
  const button = document.getElementById("theme");
  const isDark = () => getComputedStyle(document.documentElement).colorScheme === "dark";
  button.onclick = () => { document.documentElement.className = isDark() ? "light" : "dark"; };
  button.hidden = false;
})();
