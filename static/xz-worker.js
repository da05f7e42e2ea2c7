// Inflates one xz file as it downloads, off the page's thread. It is sent the chunks and then null,
// and answers with a blob, or with null if the file is damaged.

importScripts("vendor/xz.js");

const chunks = new ReadableStream({
  start(controller) {
    self.onmessage = ({ data }) => (data ? controller.enqueue(data) : controller.close());
  },
});
new Response(new xz.XzReadableStream(chunks))
  .blob()
  .catch(() => null)
  .then((blob) => postMessage(blob));
