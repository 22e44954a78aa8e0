// A detector's files, and the options that settle how they are read.
import { upload } from "../../lib/api.js";
import { betweenClicks, fill, h } from "../../lib/dom.js";
import { check, field, filePicker, notice, resetControls } from "../../lib/widgets.js";
import { list, pairs, sentence } from "../../lib/words.js";

const FORMATS = [
  "yolo",
  "yolo-obb",
  "yolo-segment",
  "yolo-pose",
  "coco",
  "ultralytics",
  "megadetector",
  "voc",
  "dota",
  "geojson",
  "table",
];
/** Each has its name, its label, and either its choices or the function that reads its text. */
const OPTIONS = [
  ["classes", "Keep only these classes", list],
  ["min_score", "Least score", Number],
  ["class_names", "Names of the classes, in order", list],
  ["first_class", "Number of the first class", Number],
  ["format", "Format", FORMATS],
  ["units", "Units", ["pixels", "shares", "degrees", "map"]],
  ["angles", "Angles", ["degrees", "radians"]],
  ["missing", "An image that is left out", ["nothing-seen", "not-looked-at"]],
  ["columns", "Columns, such as score=p", (text) => pairs("columns", text)],
  ["header", "Words of a line, such as class score cx cy w h", String],
];

export class DetectionFiles {
  /**
   * `about()` resolves to the `space` that the boxes are in and any further `options`, or to nothing if no
   * image is chosen yet. `onread` is told of each reading, or of null.
   */
  constructor({ me, signal, about, onread }) {
    Object.assign(this, { me, signal, about, onread, files: [], trouble: h("div.slot") });
    const control = ([name, label, kind]) => {
      const choices =
        Array.isArray(kind) && ["", ...kind].map((value) => h("option", { value }, value || "Work it out"));
      const input = choices ? h("select", { name }, choices) : h("input", { name, autocomplete: "off" });
      return field(
        label,
        input,
        h("code", `--${{ classes: "class", columns: "column" }[name] ?? name.replace("_", "-")}`),
      );
    };
    // Enter shows what an option does. It does not submit the form, which would start the search unseen.
    const onkeydown = (event) => {
      if (event.key !== "Enter" || !event.target.matches("input")) return;
      event.preventDefault();
      this.read();
    };
    this.options = h(
      "details",
      { onchange: () => this.read(), onkeydown, hidden: true },
      h("summary", "Reading options"),
      h(
        "div.stack",
        h("div.pair", OPTIONS.map(control)),
        check(["Match images by file name alone", h("code.muted", "--ignore-folders")], {
          name: "ignore_folders",
        }),
      ),
    );
    const hint = "Optional: YOLO, COCO, CSV and more, with any classes.txt or data.yaml";
    this.fields = [
      filePicker("Detections", hint, (files) => this.choose(files), { multiple: true }),
      this.trouble,
      this.options,
    ];
  }

  choose(files) {
    if (this.files.length && files[0]?.name !== this.files[0].name) resetControls(this.options);
    this.files = files;
    this.options.hidden = !files.length;
    this.read();
  }

  get values() {
    const control = (name) => this.options.querySelector(`[name=${name}]`);
    const given = OPTIONS.flatMap(([name, , kind]) => {
      const text = control(name).value.trim();
      return text ? [[name, Array.isArray(kind) ? text : kind(text)]] : [];
    });
    return { ...Object.fromEntries(given), ignore_folders: control("ignore_folders").checked };
  }

  /** `reading` is a promise, so that Start can be pressed before it ends. */
  async read() {
    const send = async () => {
      const { space, options } = (await this.about()) ?? {};
      if (!space || !this.files.length) return null;
      return upload(
        "/detections",
        this.files,
        { space, options: { ...options, ...this.values } },
        this.me,
        this.signal,
      );
    };
    const mine = (this.reading = send());
    // Pressing a button commits the field before it, which reads the files again. The button must stay put.
    const show = (found, error) =>
      betweenClicks(this.trouble, () => {
        this.options.open ||= Boolean(error?.message.includes("--"));
        fill(this.trouble, error && notice(sentence(error.message), "error"));
        this.onread(found);
      });
    show(null);
    try {
      const found = await mine;
      if (mine === this.reading) show(found);
    } catch (error) {
      if (mine === this.reading) show(null, error);
    }
  }
}
