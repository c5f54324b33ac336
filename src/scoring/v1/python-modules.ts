import { posix } from 'node:path';
import type { Change, TreeView } from '../../tree/files.js';

// `sys.stdlib_module_names`, less what is built into every interpreter and so cannot be shadowed.
const STANDARD_LIBRARY = `
__future__ _aix_support _asyncio _bisect _bootsubprocess _bz2 _codecs_cn _codecs_hk _codecs_iso2022
_codecs_jp _codecs_kr _codecs_tw _collections_abc _colorize _compat_pickle _compression _contextvars _crypt
_csv _ctypes _curses _curses_panel _datetime _dbm _decimal _elementtree _frozen_importlib
_frozen_importlib_external _gdbm _hashlib _heapq _interpreters _json _lsprof _lzma _markupbase _msi
_multibytecodec _multiprocessing _opcode _osx_support _overlapped _pickle _posixshmem _posixsubprocess
_py_abc _py_warnings _pydatetime _pydecimal _pyio _pylong _pyrepl _queue _random _scproxy _sha2
_sitebuiltins _socket _sqlite3 _ssl _strptime _struct _sysconfig _threading_local _tkinter _typing _uuid
_weakrefset _winapi _wmi _zoneinfo _zstd abc aifc annotationlib argparse array ast asynchat asyncio asyncore
audioop base64 bdb binascii bisect bz2 cProfile calendar cgi cgitb chunk cmath cmd code codecs codeop
collections colorsys compileall compression concurrent configparser contextlib contextvars copy copyreg
crypt csv ctypes curses dataclasses datetime dbm decimal difflib dis distutils doctest email encodings
ensurepip enum fcntl filecmp fileinput fnmatch fractions ftplib functools genericpath getopt getpass gettext
glob graphlib grp gzip hashlib heapq hmac html http imaplib imghdr imp importlib inspect io ipaddress json
keyword linecache locale logging lzma mailbox mailcap math mimetypes mmap modulefinder msilib msvcrt
multiprocessing netrc nis nntplib nt ntpath nturl2path numbers opcode operator optparse org os ossaudiodev
pathlib pdb pickle pickletools pipes pkgutil platform plistlib poplib posixpath pprint profile pstats pty
py_compile pyclbr pydoc pydoc_data pyexpat queue quopri random re readline reprlib resource rlcompleter
runpy sched secrets select selectors shelve shlex shutil signal site smtpd smtplib sndhdr socket
socketserver sqlite3 sre_compile sre_constants sre_parse ssl stat statistics string stringprep struct
subprocess sunau symtable sysconfig tabnanny tarfile telnetlib tempfile termios textwrap threading timeit
tkinter token tokenize tomllib trace traceback tracemalloc tty types typing unicodedata unittest urllib uu
uuid venv warnings wave weakref webbrowser winreg winsound wsgiref xdrlib xml xmlrpc zipapp zipfile
zipimport zlib zoneinfo`;

const RUNNERS_AND_PLUGINS = `
pytest _pytest py pluggy iniconfig packaging attr attrs exceptiongroup tomli pygments colorama more_itertools
importlib_metadata typing_extensions setuptools pkg_resources _distutils_hack argcomplete xdist execnet
coverage hypothesis _hypothesis_pytestplugin anyio mock nose nose2 unittest2 testtools parameterized
freezegun numpy pandas six`;

const INSTALLED = new Set(`${STANDARD_LIBRARY} ${RUNNERS_AND_PLUGINS}`.trim().split(/\s+/));

/** The module that a change supplies, as a path without an ending: `a/b` for `a/b.py` or `a/b/__init__.py`. */
export function moduleAt({ path, content }: Change): string | undefined {
  const name = posix.basename(path);
  const isModule = /\.(?:py|so|pyd)$/.test(name) || (content?.mode === 'symlink' && !name.includes('.'));
  if (!isModule) return undefined;
  const stem = name.split('.', 1)[0] as string;
  return stem === '__init__' ? posix.dirname(path) : posix.join(posix.dirname(path), stem);
}

/** Whether a new module would be imported in place of the runner, a plugin or the standard library. */
export function shadowsInstalledModule(change: Change, importRoots: Set<string>, subject: TreeView): boolean {
  const module = moduleAt(change);
  if (module === undefined) return false;
  const { dir, base } = posix.parse(module);
  if (!importRoots.has(dir) || !(INSTALLED.has(base) || base.startsWith('pytest_'))) return false;
  const has = (path: string): boolean => subject.modeOf(path) !== undefined;
  // The folder of a script is searched first only when it is no package.
  if (dir !== '' && has(`${dir}/__init__.py`)) return false;
  return !has(`${module}.py`) && !has(`${module}/__init__.py`);
}
