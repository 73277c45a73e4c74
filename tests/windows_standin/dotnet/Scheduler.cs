// The COM object Schedule.Service over tasks.json: the root folder, log-on triggers and programs.
using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using static System.Security.SecurityElement;

namespace StandIn
{
    public class ComList<T> : IEnumerable where T : new()
    {
        readonly List<T> items;
        public ComList(List<T> items) => this.items = items;
        public int Count => items.Count;
        public T Item(int number) => items[number - 1];
        public void Clear() => items.Clear();
        public T Create(int type) { items.Add(new T()); return items[items.Count - 1]; }
        public IEnumerator GetEnumerator() => items.GetEnumerator();
    }

    public class TaskAction
    {
        public int Type => 0;
        public string Path { get; set; }
        public string Arguments { get; set; }
    }

    public class LogonTrigger
    {
        public int Type => 9;
        public bool Enabled { get; set; } = true;
        public string UserId { get; set; }
    }

    public class TaskPrincipal
    {
        public string UserId { get; set; }
        public string GroupId { get; set; }
        public int LogonType { get; set; } = 3;
        public int RunLevel { get; set; }
    }

    public class TaskSettings
    {
        public bool Enabled { get; set; } = true;
        public bool DisallowStartIfOnBatteries { get; set; } = true;
        public bool StopIfGoingOnBatteries { get; set; } = true;
        public string ExecutionTimeLimit { get; set; } = "PT72H";
        public int Priority { get; set; } = 7;
        public int MultipleInstances { get; set; } = 2;
    }

    public class TaskRegistration
    {
        public string Description { get; set; }
    }

    public class TaskDefinition
    {
        public string Name { get; set; }
        public int LastTaskResult { get; set; } = 0x41303;
        public void Run(object parameters) => Machine.Run("schtasks.exe", $"/Run /TN \"{Name}\"");
        public List<TaskAction> ActionList { get; set; } = new List<TaskAction>();
        public List<LogonTrigger> TriggerList { get; set; } = new List<LogonTrigger>();
        public TaskPrincipal Principal { get; set; } = new TaskPrincipal();
        public TaskSettings Settings { get; set; } = new TaskSettings();
        public TaskRegistration RegistrationInfo { get; set; } = new TaskRegistration();
        [System.Text.Json.Serialization.JsonIgnore] public ComList<TaskAction> Actions => new ComList<TaskAction>(ActionList);
        [System.Text.Json.Serialization.JsonIgnore] public ComList<LogonTrigger> Triggers => new ComList<LogonTrigger>(TriggerList);
        [System.Text.Json.Serialization.JsonIgnore] public TaskDefinition Definition => this;
        [System.Text.Json.Serialization.JsonIgnore] public string Xml => XmlText;

        // Like Windows, it leaves out elements that have their default value.
        [System.Text.Json.Serialization.JsonIgnore]
        public string XmlText =>
            "<?xml version=\"1.0\" encoding=\"UTF-16\"?>\r\n<Task version=\"1.2\" xmlns=\"http://schemas.microsoft.com/windows/2004/02/mit/task\">"
            + "<Principals><Principal id=\"Author\">" + (Principal.UserId == null ? "" : $"<UserId>{Escape(Principal.UserId)}</UserId>")
            + (Principal.GroupId != null ? $"<GroupId>{Escape(Principal.GroupId)}</GroupId>"
                : $"<LogonType>{(Principal.LogonType == 3 ? "InteractiveToken" : "Password")}</LogonType>")
            + (Principal.RunLevel == 1 ? "<RunLevel>HighestAvailable</RunLevel>" : "") + "</Principal></Principals><Settings>"
            + (Settings.Enabled ? "" : "<Enabled>false</Enabled>")
            + (Settings.ExecutionTimeLimit == "PT72H" ? "" : $"<ExecutionTimeLimit>{Settings.ExecutionTimeLimit}</ExecutionTimeLimit>")
            + $"<MultipleInstancesPolicy>{new[] { "Parallel", "Queue", "IgnoreNew", "StopExisting" }[Settings.MultipleInstances]}</MultipleInstancesPolicy>"
            + "</Settings><Triggers>"
            + string.Concat(TriggerList.Select(t => $"<LogonTrigger>{(t.Enabled ? "" : "<Enabled>false</Enabled>")}{Element("UserId", t.UserId)}</LogonTrigger>"))
            + "</Triggers><Actions Context=\"Author\">"
            + string.Concat(ActionList.Select(a => $"<Exec><Command>{Escape(a.Path)}</Command>{Element("Arguments", a.Arguments)}</Exec>")) + "</Actions></Task>";

        static string Element(string name, string text) => text == null ? "" : $"<{name}>{Escape(text)}</{name}>";
    }

    public class Scheduler
    {
        static List<TaskDefinition> Load() => Machine.Read<List<TaskDefinition>>("tasks");
        public string Name => @"\";
        public void Connect() { }
        public Scheduler GetFolder(string path) => path == Name ? this : throw new ArgumentException("The system cannot find the file specified.");
        public TaskDefinition NewTask(int flags) => new TaskDefinition();
        public ComList<TaskDefinition> GetTasks(int flags) => new ComList<TaskDefinition>(Load());
        public TaskDefinition GetTask(string name) => Load().Single(task => task.Name == name);
        public void DeleteTask(string name, int flags) => Machine.Write("tasks", Load().Where(task => task.Name != name).ToList());

        public TaskDefinition RegisterTaskDefinition(string name, TaskDefinition task, int flags, object user, object password, object logonType)
        {
            const int ValidateOnly = 1;
            if (flags == ValidateOnly) return null;
            task.Name = name;
            task.Principal.UserId = user?.ToString() ?? task.Principal.UserId;
            Machine.Write("tasks", Load().Where(other => other.Name != name).Append(task).ToList());
            return task;
        }
    }
}
