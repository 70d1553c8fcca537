// Russian for each English text, from a file for each page. "|" parts the plural forms for 1, 2 and 5.
import agentView from "../ru/agent-view.js";
import agents from "../ru/agents.js";
import common from "../ru/common.js";
import conversations from "../ru/conversations.js";
import errors from "../ru/errors.js";
import factEditor from "../ru/fact-editor.js";
import facts from "../ru/facts.js";
import firstSteps from "../ru/first-steps.js";
import frame from "../ru/frame.js";
import history from "../ru/history.js";
import keys from "../ru/keys.js";
import memory from "../ru/memory.js";
import oversight from "../ru/oversight.js";
import projects from "../ru/projects.js";
import transfer from "../ru/transfer.js";
import userData from "../ru/user-data.js";

export default {
  ...agentView,
  ...agents,
  ...common,
  ...conversations,
  ...errors,
  ...factEditor,
  ...facts,
  ...firstSteps,
  ...frame,
  ...history,
  ...keys,
  ...memory,
  ...oversight,
  ...projects,
  ...transfer,
  ...userData,
};
