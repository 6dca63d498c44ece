import "./bare.js";
import "./composer.js";
import "./home.js";
import "./run_events.js";
import "./shell.js";
import "./switcher.js";
import "./task_picker.js";
import "./timeline.js";
import { goLive } from "./live.js";
import { localizeTimes } from "./times.js";

localizeTimes(document.body);
goLive();
