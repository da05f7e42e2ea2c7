// The file editor, on CodeMirror. The build bundles this file into static/vendor/editor.js.

import {
  defaultKeymap,
  history,
  historyKeymap,
  indentWithTab,
  redo,
  simplifySelection,
} from "@codemirror/commands";
import { javascriptLanguage } from "@codemirror/lang-javascript";
import { pythonLanguage } from "@codemirror/lang-python";
import { HighlightStyle, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { closeSearchPanel, search, searchKeymap } from "@codemirror/search";
import { Compartment, EditorState } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const HOUR_MS = 3_600_000;

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.bool], color: "var(--violet)" },
  { tag: [tags.string, tags.regexp, tags.escape], color: "var(--green)" },
  { tag: tags.number, color: "var(--rust)" },
  { tag: tags.comment, color: "var(--muted)" },
  {
    tag: [tags.function(tags.definition(tags.variableName)), tags.definition(tags.className)],
    color: "var(--blue)",
  },
]);

const control = {
  margin: "2px 6px 2px 0",
  padding: "3px 8px",
  border: "1px solid var(--edge)",
  borderRadius: "6px",
  background: "var(--panel)",
  color: "inherit",
  font: "inherit",
};
const focusRing = { outline: "2px solid var(--accent)", outlineOffset: "-2px" };

const theme = EditorView.theme({
  "&": { height: "100%", background: "var(--panel)", color: "var(--text)" },
  "&.cm-focused": { outline: "none" },
  // Drawn over the gutter, which would hide an outline of the editor's own.
  "&.cm-focused::after": {
    ...focusRing,
    content: '""',
    position: "absolute",
    inset: 0,
    zIndex: 400,
    pointerEvents: "none",
  },
  ".cm-scroller": { overflow: "auto", font: "12.5px / 1.55 var(--mono)", scrollbarWidth: "thin" },
  ".cm-content": { padding: "0 0 8px", caretColor: "var(--text)" },
  ".cm-line": { padding: "0 8px 0 2px" },
  ".cm-gutters": { border: 0, background: "var(--panel)", color: "var(--muted)" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "50px", padding: "0 10px 0 4px" },
  ".cm-specialChar": { background: "var(--red-wash)", color: "var(--red)" },
  ".cm-searchMatch": { background: "var(--amber-wash)", outline: "1px solid var(--amber)" },
  ".cm-searchMatch-selected": { outlineWidth: "2px" },
  ".cm-panels": { borderColor: "var(--line)", background: "var(--inset)", color: "inherit" },
  ".cm-panels :focus-visible": focusRing,
  ".cm-panel.cm-search": {
    padding: "4px 32px 4px 8px",
    "& label": { display: "inline-block", fontSize: "inherit" },
    "& input": { accentColor: "var(--accent)" },
    "& [name=close]": { top: "4px", width: "24px", height: "24px", color: "inherit", cursor: "pointer" },
    // It would select every match, and there is only one selection.
    "& [name=select]": { display: "none" },
  },
  ".cm-textfield": control,
  ".cm-textfield::placeholder": { color: "var(--muted)" },
  ".cm-button, .cm-button:active": { ...control, cursor: "pointer" },
});

const hiddenCharacters = highlightSpecialChars({
  // CodeMirror's own list lacks some of the bidi controls, and most of what has no glyph.
  addSpecialChars: /[\p{Cf}\p{Default_Ignorable_Code_Point}]/u,
  render(code, description) {
    const mark = document.createElement("span");
    mark.className = "cm-specialChar";
    mark.textContent = `U+${code.toString(16).toUpperCase().padStart(4, "0")}`;
    mark.title = description;
    return mark;
  },
});

// CodeMirror lets Tab out for only two seconds, and not after an Escape that closed or deselected something.
const escapeThenTab = [
  keymap.of([
    {
      key: "Escape",
      scope: "editor search-panel",
      run(view) {
        if (!closeSearchPanel(view)) simplifySelection(view);
        view.setTabFocusMode(HOUR_MS);
        return true;
      },
    },
  ]),
  EditorView.domEventObservers({
    blur: (_, view) => view.setTabFocusMode(false),
    mousedown: (_, view) => view.setTabFocusMode(false),
  }),
];

// CodeMirror would scroll the page as well, when the editor alone cannot bring the line to its place.
const scrollOnlyInside = EditorView.scrollHandler.of((view, { head }, { y, yMargin }) => {
  const line = view.lineBlockAt(head);
  if (y !== "start" || head !== line.from) return false;
  view.scrollDOM.scrollTop = line.top - yMargin;
  return true;
});

// To type over a selection, Chromium would make styled elements, which the page's policy refuses and logs.
const typeOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data, isComposing }, view) {
    if (inputType !== "insertText" || !data || isComposing || view.state.selection.main.empty) return false;
    const text = data.replace(/\r\n?/g, "\n");
    view.dispatch(view.state.replaceSelection(text), { userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});

/** The language by the file's name, and the unit of indentation by most of its lines. */
function fileSettings(path, text) {
  const python = /\.pyi?$/i.test(path);
  const count = (pattern) => text.match(pattern)?.length ?? 0;
  const tabs = count(/^\t/gm) > count(/^ {2}/gm);
  return [
    python ? pythonLanguage : /\.([cm]?js|json)$/i.test(path) ? javascriptLanguage : [],
    indentUnit.of(tabs ? "\t" : " ".repeat(python ? 4 : 2)),
  ];
}

/**
 * @param {HTMLElement} host An empty element with a definite height, which the editor fills.
 * @param {{text: string, path: string, label: string, onChange: (text: string) => void,
 *   onSave?: () => void}} options
 */
export function openEditor(host, { text, path, label, onChange, onSave }) {
  // In a shadow root the styles are adopted sheets. A <style> element would be refused by the page's policy.
  const root = host.shadowRoot ?? host.attachShadow({ mode: "open" });
  const file = new Compartment();
  const save = () => {
    onSave?.();
    return Boolean(onSave);
  };
  const view = new EditorView({
    root,
    parent: root,
    doc: text.replaceAll("\r\n", "\n"),
    extensions: [
      file.of(fileSettings(path, text)),
      // By default a lone carriage return in the file would become a line break.
      EditorState.lineSeparator.of("\n"),
      EditorView.clipboardInputFilter.of((pasted) => pasted.replace(/\r\n?/g, "\n")),
      EditorView.lineWrapping,
      // Without a tabindex, checkers take the scrolling area for one that the keyboard cannot reach.
      EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
      EditorView.updateListener.of((update) => update.docChanged && onChange(update.state.doc.toString())),
      lineNumbers(),
      history(),
      search(),
      syntaxHighlighting(colours),
      theme,
      hiddenCharacters,
      scrollOnlyInside,
      escapeThenTab,
      typeOverSelection,
      keymap.of([
        { key: "Mod-s", scope: "editor search-panel", run: save },
        // CodeMirror has this key only on Linux and macOS.
        { key: "Mod-Shift-z", run: redo, preventDefault: true },
        indentWithTab,
        ...defaultKeymap,
        ...historyKeymap,
        ...searchKeymap,
      ]),
    ],
  });
  return {
    focus: () => view.focus(),
    goTo(line, offset) {
      const { doc } = view.state;
      const { from } = doc.line(Math.min(Math.max(line, 1), doc.lines));
      view.dispatch({
        selection: { anchor: from },
        effects: EditorView.scrollIntoView(from, { y: "start", yMargin: offset ?? 0 }),
      });
    },
    setPath(path) {
      view.dispatch({ effects: file.reconfigure(fileSettings(path, view.state.doc.toString())) });
    },
    destroy: () => view.destroy(),
  };
}
