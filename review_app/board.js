// What Streamlit runs. The board itself is a module, so there is one for the tab, however often Streamlit mounts this.

export default function ({ parentElement, data, setTriggerValue }) {
  import(new URL("browser/board.js", location.href)).then(({ board }) =>
    board.mount(parentElement, data, (page) => setTriggerValue("page", page)));
}
