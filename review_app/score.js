// What Streamlit runs. As with the board, the view is a module, so its images outlast a visit to another page.

export default function ({ parentElement, data }) {
  import(new URL("browser/score.js", location.href)).then(({ scoring }) => scoring.mount(parentElement, data));
}
