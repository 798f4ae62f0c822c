// Runs inside a Node service and works V8's own profilers for profduel. A connection lasts for one
// window: the agent answers "ready", then any line with the profile. It never keeps the service
// alive, and stops profiling when the connection closes.

/**
 * @param {NodeJS.Require} require
 * @param {{type: string, intervalMicroseconds: number, folder?: string, socket?: string}} settings
 *   A preloaded agent has `folder`, and an attached one `socket`.
 */
// eslint-disable-next-line no-unused-vars -- node_sampler.c appends the call
function profduelAgent(require, settings) {
  'use strict';
  if (!require('worker_threads').isMainThread) return;
  const fs = require('fs');
  const net = require('net');
  const { Session } = require('inspector');

  // `check` asks for finer samples to find leaks. Below 4 KiB they would slow V8 several times over.
  const BYTES_PER_SAMPLE = Math.max(Number(process.env.PROFDUEL_ALLOC_PERIOD) || 32768, 4096);
  const { type, folder } = settings;
  // A heap profile covers all that is alive, so its profiler runs from as early as it can.
  const outlastsWindow = type === 'heap' && Boolean(folder);
  /** @type {import('inspector').Session | null} */
  let session = null;

  /**
   * A session of the same thread answers before post() returns.
   * @param {string} method
   * @param {object} [parameters]
   * @returns {{profile?: object}}
   */
  function call(method, parameters) {
    let answer = {};
    if (session) session.post(method, parameters, (_error, result) => (answer = result || {}));
    return answer;
  }

  function start() {
    if (session) return;
    session = new Session();
    session.connect();
    if (type === 'cpu') {
      call('Profiler.enable');
      call('Profiler.setSamplingInterval', { interval: settings.intervalMicroseconds });
      call('Profiler.start');
    } else {
      call('HeapProfiler.startSampling', {
        samplingInterval: BYTES_PER_SAMPLE,
        includeObjectsCollectedByMajorGC: type === 'alloc',
        includeObjectsCollectedByMinorGC: type === 'alloc',
      });
    }
  }

  // Reading the heap profile collects garbage first.
  function takeProfile() {
    const method = type === 'cpu' ? 'Profiler.stop' : 'HeapProfiler.getSamplingProfile';
    return JSON.stringify(call(method).profile || null);
  }

  function stop() {
    if (!session || outlastsWindow) return;
    session.disconnect();
    session = null;
  }

  const server = net.createServer((connection) => {
    if (!folder) server.close();
    connection.unref();
    connection.on('error', () => {});
    connection.on('close', stop);
    connection.once('data', () => connection.end(takeProfile()));
    start();
    connection.write('ready\n');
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
  const isWindowOpen = () => fs.existsSync(`${folder}/window`);
  server.listen({ path: `${shortFolder}/${process.pid}.socket`, exclusive: true });
  if (outlastsWindow || isWindowOpen()) start();
  const leaveLastWords = () => {
    if (session && isWindowOpen()) fs.writeFileSync(`${folder}/${process.pid}.last`, takeProfile());
  };
  process.on('exit', leaveLastWords);
  Object.defineProperty(process, Symbol.for('profduel.lastWords'), { value: leaveLastWords });
}
