// Runs inside a Node service and profiles its threads for profduel. A connection lasts for one
// window: the agent answers "ready", then any line with one line of profile for each thread. It never
// keeps the service alive, and stops profiling when the connection closes.

/**
 * @param {NodeJS.Require} require
 * @param {{type: string, tracksPromises: boolean, collectsFirst: boolean, folder?: string,
 *   socket?: string}} settings A preloaded agent has `folder`, and an attached one `socket`.
 * @param {Function} startProfiler from node_profiler.js
 * @param {Function} trackPromises from node_promises.js
 */
// eslint-disable-next-line no-unused-vars -- node_sampler.c appends the call
function profduelAgent(require, settings, startProfiler, trackPromises) {
  'use strict';
  const fs = require('fs');
  const { isMainThread, threadId } = require('worker_threads');

  // A worker that is inside one long native call cannot answer.
  const WORKER_TIMEOUT_MS = 5000;
  const { type, folder } = settings;
  // A heap profile covers all that is alive, so its profiler runs from as early as it can.
  const outlastsWindow = type === 'heap' && Boolean(folder);
  const isWindowOpen = () => Boolean(folder) && fs.existsSync(`${folder}/window`);
  /** @type {{take: () => string, stop: () => void} | null} */
  let profiler = null;

  // A full collection costs some percent of a window, and comes about once in one. Anything at all
  // can move it in or out, even the length of a path, so both sides begin their cycles here.
  function collectGarbage() {
    const { setFlagsFromString } = require('v8');
    if (globalThis.gc) return void globalThis.gc();
    setFlagsFromString('--expose-gc');
    require('vm').runInNewContext('gc')();
    setFlagsFromString('--no-expose-gc');
  }

  const thread = {
    start() {
      if (profiler) return;
      if (settings.collectsFirst) collectGarbage();
      const tracker = settings.tracksPromises ? trackPromises(require, settings) : null;
      profiler = startProfiler(require, settings, tracker);
    },
    take: () => (profiler ? `${profiler.take()}\n` : ''),
    stop() {
      if (!profiler || outlastsWindow) return;
      profiler.stop();
      profiler = null;
    },
    saveProfile() {
      if (profiler && isWindowOpen())
        fs.writeFileSync(`${folder}/${process.pid}-${threadId}.profile`, thread.take());
    },
  };
  Object.defineProperty(process, Symbol.for('profduel'), { value: thread, configurable: true });
  if (folder) {
    if (outlastsWindow || isWindowOpen()) thread.start();
    process.on('exit', thread.saveProfile);
  }
  if (!isMainThread) {
    // V8 charges a blocked Atomics.wait to its caller, so it gets a frame that can be left out.
    const { wait } = Atomics;
    /** @param {unknown[]} values */
    const profduelWait = (...values) => Reflect.apply(wait, Atomics, values);
    if (folder && type === 'cpu') Reflect.set(Atomics, 'wait', profduelWait);
    return;
  }

  /**
   * Calls a method of each worker thread's agent, and gives the answers. The inspector gets through
   * to a worker that is busy or blocked, which a message would not.
   * @param {keyof thread} method
   * @returns {Promise<string[]>}
   */
  async function askWorkers(method) {
    const parts = [JSON.stringify(settings), startProfiler, trackPromises];
    const agent = `process[Symbol.for('profduel')]`;
    const isMissing = folder || method !== 'start' ? `!${agent}` : 'true';
    const expression = `if (${isMissing}) (${profduelAgent})(require, ${parts});
      ${agent}.${method}() //# sourceURL=profduel-agent.cjs`;
    const params = { expression, includeCommandLineAPI: true };
    const message = JSON.stringify({ id: 1, method: 'Runtime.evaluate', params });
    /** @type {import('inspector').Session} */
    const session = new (require('inspector').Session)();
    /** @type {Map<string, (answer: string) => void>} */
    const awaited = new Map();
    /** @type {Promise<string>[]} */
    const answers = [];

    session.connect();
    session.on('NodeWorker.attachedToWorker', ({ params: { sessionId } }) => {
      answers.push(new Promise((resolve) => awaited.set(sessionId, resolve)));
      session.post('NodeWorker.sendMessageToWorker', { sessionId, message });
    });
    session.on('NodeWorker.receivedMessageFromWorker', ({ params }) => {
      awaited.get(params.sessionId)?.(JSON.parse(params.message).result?.result?.value || '');
    });
    session.on('NodeWorker.detachedFromWorker', ({ params }) => awaited.get(params.sessionId)?.(''));
    session.post('NodeWorker.enable', { waitForDebuggerOnStart: false });
    const timer = setTimeout(() => awaited.forEach((resolve) => resolve('')), WORKER_TIMEOUT_MS);
    const all = await Promise.all(answers);
    clearTimeout(timer);
    // Node may still be inside the session's dispatch of the last answer.
    await new Promise((resolve) => setImmediate(resolve));
    session.disconnect();
    return all;
  }

  /** @param {import('net').Socket} connection */
  async function serveWindow(connection) {
    const closed = new Promise((resolve) => connection.on('close', resolve));
    try {
      await askWorkers('start');
      thread.start();
      connection.write('ready\n');
      await Promise.race([closed, new Promise((resolve) => connection.once('data', resolve))]);
      if (connection.destroyed) return;
      const own = thread.take();
      connection.end(own + (await askWorkers('take')).join(''));
    } finally {
      thread.stop();
      await askWorkers('stop');
    }
  }

  /** @type {typeof import('net')} */
  const net = require('net');
  const server = net.createServer((connection) => {
    if (!folder) server.close();
    connection.unref();
    connection.on('error', () => {});
    // An unhandled rejection would end the service. The sampler reports an answer that is no profile.
    serveWindow(connection).catch((error) => connection.end(`${error}\n`));
  });
  server.on('error', () => {});
  server.unref();

  if (!folder) {
    server.listen({ path: settings.socket, exclusive: true });
    setTimeout(() => server.close(), 10000).unref();
    return;
  }

  // A socket's address holds 107 bytes, so the folder is named through a descriptor.
  const shortFolder = `/proc/self/fd/${fs.openSync(folder, 'r')}`;
  server.listen({ path: `${shortFolder}/${process.pid}.socket`, exclusive: true });
}
