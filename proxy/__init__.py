"""The toolmend server and its command line. These modules are internal: the public interface is in docs/."""
