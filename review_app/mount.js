// What Streamlit runs. Each view is a module, so there is one for the tab, however often Streamlit mounts this.

export default function ({ parentElement, data, setTriggerValue }) {
  import(new URL(`browser/${data.script}`, location.href)).then(({ default: view }) =>
    view.mount(parentElement, data, (page) => setTriggerValue("page", page)));
}
