window.MathJax = {
  // Without these two, a misspelt command would be drawn in red or load a file, and not count as an error.
  tex: { packages: { "[-]": ["noundefined", "noerrors", "require"] } },
  svg: { fontCache: "none" }, // each formula stands alone, so it can be copied to the speaker's window
  options: { enableMenu: false },
  startup: {
    pageReady: async () => {
      await MathJax.startup.defaultPageReady();
      // The speaker's window lacks the style that hides these copies, which are for screen readers.
      document.querySelectorAll(".notes mjx-assistive-mml").forEach((copy) => copy.remove());
      await Reveal.initialize({
        width: 1280,
        height: 720,
        margin: 0.02,
        center: false,
        display: "flex",
        hash: true,
        slideNumber: "c/t",
        transition: "none",
        controlsTutorial: false,
        scrollActivationWidth: null,
        totalTime: 3600,
        plugins: [RevealNotes],
      });
    },
  },
};

// A slider that kept the focus would take the arrow keys from the deck.
document.addEventListener("pointerup", () => setTimeout(() => document.activeElement.blur()));
