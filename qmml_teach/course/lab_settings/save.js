// JupyterLab's Shut Down does not save. This saves every open file while it asks for confirmation.
(function attach() {
  const commands = window.jupyterapp?.commands;
  if (!commands) return setTimeout(attach, 100);
  commands.commandExecuted.connect((_, command) => {
    if (command.id === "filemenu:shutdown") commands.execute("docmanager:save-all");
  });
})();
